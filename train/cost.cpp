#include "train/cost.h"

#include "model/score.h"
#include "train/softmax.h"

namespace intibah {
namespace {

// The model as a step sees it, with the pieces that it scores for a vocabulary. The power is fitted
// to Arabic books at 32,768 pieces.
ModelConfig as_scored(ModelConfig config, const StepSettings& settings) {
  const double sampled = kDrawnPieces + 2 * std::pow(settings.sequences() * config.context, 0.84);
  if (settings.softmax == Softmax::sampled)
    config.vocab_size = static_cast<int64_t>(std::min<double>(config.vocab_size, sampled));
  return config;
}

// The bytes of one lane: its activations, its last pass's gradients and their sums.
double lane_memory(const ModelConfig& scored, Backend backend, int64_t sequences) {
  double per_token = scored.activations_per_token() + scored.vocab_size / 2.0;
  if (backend.kernels == Kernels::reference) {
    per_token = 3 * per_token + 2 * scored.vocab_size +
                (scored.layers + 4.0) * scored.heads * scored.context;
  }
  return sizeof(float) * (2.0 * scored.parameters() + per_token * sequences * scored.context);
}

}  // namespace

double work_per_step(const ModelConfig& config, const StepSettings& settings) {
  return as_scored(config, settings).work_per_token() * settings.sequences() * config.context;
}

Passes plan_passes(const ModelConfig& config, const StepSettings& settings, Backend backend,
                   torch::Device device, int64_t sequences) {
  const ModelConfig scored = as_scored(config, settings);
  const int64_t threads = at::get_num_threads(), at_once = std::min(sequences, settings.batch_size);
  const Passes shared{1, std::min(at_once, micro_batch_size(scored, device))};
  if (!device.is_cpu()) return shared;

  const int64_t lanes = std::min(threads, at_once), longest = (sequences + lanes - 1) / lanes;
  const Passes apart{lanes, std::min(at_once / lanes, micro_batch_size(scored, device, 1))};
  // A model that needs more memory has operations that are large enough to share.
  constexpr double kLeastBusyShare = 0.66, kMostMemory = 1e9;
  const bool busy = sequences >= kLeastBusyShare * threads * longest;
  return busy && lanes * lane_memory(scored, backend, apart.sequences) <= kMostMemory ? apart
                                                                                      : shared;
}

double training_memory(const ModelConfig& config, const StepSettings& settings, Backend backend) {
  // The copies are the weights and two moments, or a lazy table's rows, own and shared vectors.
  constexpr double kProgram = 200e6, kCopies = 3;
  const auto [lanes, sequences] =
      plan_passes(config, settings, backend, torch::kCPU, settings.sequences());
  return kProgram + sizeof(float) * kCopies * config.parameters() +
         lanes * lane_memory(as_scored(config, settings), backend, sequences) +
         sizeof(int64_t) * 1.0 * settings.sequences() * config.context;
}

}  // namespace intibah
