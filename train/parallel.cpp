#include "train/parallel.h"

#include "model/score.h"

namespace intibah {
namespace {

void add_to(LossAndGradients& sum, LossAndGradients part) {
  if (!sum.loss.defined()) {
    for (Tensor& gradient : part.gradients) gradient = gradient.contiguous();
    sum = std::move(part);
    return;
  }
  sum.loss += part.loss;
  at::_foreach_add_(sum.gradients, part.gradients);
}

}  // namespace

double accumulate_gradients(
    const Trainer& trainer, const Tensors& parameters, uint64_t dropout_seed,
    const std::function<LossAndGradients(int64_t first, int64_t count)>& forward_and_backward) {
  const torch::Device device = trainer.model().device();
  // On a GPU, LibTorch's attention draws its own dropout masks.
  if (!device.is_cpu()) torch::manual_seed(mix(dropout_seed, trainer.ranks().rank));
  for (const Tensor& weights : parameters) weights.mutable_grad().reset();

  const auto [rank_first, count] = trainer.ranks().range_of(trainer.settings().sequences());
  const WorkSplit split =
      split_work(trainer.model().config(), trainer.settings(), trainer.backend(), device, count);
  std::vector<LossAndGradients> sums(split.workers);
  fast::parallel_each(split.workers, [&](int64_t worker) {
    const int64_t end = rank_first + count * (worker + 1) / split.workers;
    for (int64_t first = rank_first + count * worker / split.workers; first < end;
         first += split.micro_batch)
      add_to(sums[worker], forward_and_backward(first, std::min(split.micro_batch, end - first)));
  });
  for (LossAndGradients& other : std::span(sums).subspan(1)) add_to(sums[0], std::move(other));

  Tensors totals = sums[0].gradients;
  totals.push_back(sums[0].loss);
  trainer.ranks().sum(totals);
  for (size_t i = 0; i < parameters.size(); ++i) parameters[i].mutable_grad() = totals[i];
  return totals.back().item<double>();
}

WorkSplit split_work(const ModelConfig& config, const StepSettings& settings, Backend backend,
                     torch::Device device, int64_t sequences) {
  ModelConfig scored = config;  // As if its vocabulary were only the pieces that a step scores.
  if (settings.embeddings.softmax == Softmax::sampled)
    scored.vocab_size =
        expected_candidates(config.vocab_size, settings.sequences() * config.context);
  // Rough counts of the floats that a token needs. The reference also keeps its T × T weights.
  double per_token = scored.activations_per_token() + scored.vocab_size / 2.0;
  if (backend.kernels == Kernels::reference)
    per_token = 3 * per_token + 2 * scored.vocab_size +
                (scored.layers + 4.0) * scored.heads * scored.context;

  const int64_t threads = at::get_num_threads(), at_once = std::min(sequences, settings.batch_size);
  const auto split_for = [&](int64_t workers) {
    const int64_t size =
        std::min(at_once / workers, micro_batch_size(scored, device, threads / workers));
    // A worker holds its activations, a micro-batch's gradients and their sums.
    return WorkSplit{
        workers, size,
        sizeof(float) * (per_token * size * config.context + 2.0 * scored.parameters())};
  };
  // Each thread gets a worker if that keeps two thirds of them busy, within 1 GB.
  const WorkSplit one_each = split_for(std::min(threads, at_once));
  const int64_t most_each = (sequences + one_each.workers - 1) / one_each.workers;
  const bool busy = sequences >= 0.66 * threads * most_each;
  return device.is_cpu() && busy && one_each.workers * one_each.worker_memory <= 1e9 ? one_each
                                                                                     : split_for(1);
}

}  // namespace intibah
