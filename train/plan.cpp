#include "train/plan.h"

#include "base/terminal.h"
#include "model/operations.h"
#include "train/batches.h"
#include "train/parallel.h"

namespace intibah {
namespace {

// Each size, after the least work that earns it. The first four were compared on Arabic books and
// Wikipedia, where narrow models that take many steps did best. The others are extrapolated: the
// blocks' weights grow about as the square root of the work, as in Hoffmann et al., 2022.
constexpr std::array<std::pair<double, Size>, 8> kSizes{{{0, {2, 64, 128, 16}},
                                                         {18e12, {2, 128, 128, 16}},
                                                         {45e12, {3, 128, 128, 16}},
                                                         {250e12, {4, 192, 256, 16}},
                                                         {1.2e15, {4, 256, 256, 16}},
                                                         {7e15, {6, 384, 512, 32}},
                                                         {50e15, {8, 512, 512, 64}},
                                                         {400e15, {12, 768, 1024, 128}}}};

// A length in steps counts as this much work a step, which is about what 3 × 128 takes.
constexpr double kUsualStepWork = 10e9;

// Past this many epochs, a larger model scored better than more steps, as long as it still made
// half as many.
constexpr double kUsefulEpochs = 4;
// A rule of thumb, which keeps a model from learning little text by heart.
constexpr double kMostWeightsPerToken = 5;

// How many epochs the work buys. It assumes the sampled softmax, so that --softmax changes no plan.
double affordable_epochs(double work, int64_t tokens, ModelConfig model, int64_t sequences) {
  model.vocab_size = expected_candidates(model.vocab_size, sequences * model.context);
  // On a CPU, all that a step does besides matmuls takes as long as this much more work a token.
  const double overhead = 14e3 * model.width;
  return work / ((model.work_per_token() + overhead) * tokens);
}

double expected_epochs(double work, int64_t tokens, const ModelConfig& model,
                       const StepSettings& step, const Schedule& schedule) {
  if (schedule.steps > 0) return schedule.steps / steps_per_epoch(tokens, model.context, step);
  const double epochs = affordable_epochs(work, tokens, model, step.sequences());
  return schedule.max_epochs > 0 ? std::min(epochs, schedule.max_epochs) : epochs;
}

// Floating-point operations a second in one large matmul, at its best over some `seconds`. A busy
// moment must not choose a smaller model.
double matmul_speed(torch::Device device, Backend backend, double seconds) {
  const torch::NoGradGuard no_autograd;
  const int64_t rows = device.is_cpu() ? 512 * at::get_num_threads() : 32768, width = 512;
  const Tensor x = torch::ones({rows, width}, device), matrix = torch::ones({width, width}, device);
  double shortest = INFINITY;
  const Stopwatch all;
  for (int trial = 0; trial < 20 || all.seconds() < seconds; ++trial) {
    const Stopwatch watch;
    linear(x, {matrix}, backend)[0][0].item<float>();  // Reading it waits for a GPU.
    shortest = std::min(shortest, watch.seconds());
  }
  return 2.0 * rows * width * width / shortest;
}

}  // namespace

double affordable_work(const Schedule& schedule, const Machine& machine, int64_t ranks) {
  if (schedule.steps > 0) return schedule.steps * kUsualStepWork;
  // On a CPU, a whole step reaches about 70% of a float32 matmul's speed, and 1.4 times that in
  // 16 bits. The GPU's 20% is a guess.
  const torch::Device device = machine.device;
  // The default precision counts, whichever is chosen, so that --precision changes no plan.
  const Backend backend{machine.backend.kernels, default_precision(machine)};
  const double gain = backend.precision != Precision::float32 ? 1.4 : 1;
  const double seconds = std::min(1.0, schedule.minutes / 4);
  const double speed = device.is_cpu()
                           ? 0.7 * gain * matmul_speed(device, backend.in_float32(), seconds)
                           : 0.2 * matmul_speed(device, backend, seconds);
  return ranks * speed * 60 * schedule.minutes;
}

Size planned_size(double work, const TokenHeader& text) {
  const auto model_of = [&](Size size) {
    return ModelConfig{.vocab_size = text.vocab_size,
                       .layers = size.layers,
                       .width = size.width,
                       .feed_forward = planned_feed_forward(size.width),
                       .context = size.context};
  };
  const auto epochs = [&](Size size) {
    return affordable_epochs(work, text.count, model_of(size), size.batch_size);
  };
  Size size = kSizes[0].second;
  for (const auto& [least_work, larger] : std::span(kSizes).subspan(1)) {
    const bool has_spare_epochs =
        epochs(size) >= kUsefulEpochs && epochs(larger) >= kUsefulEpochs / 2;
    if (work < least_work && !has_spare_epochs) break;
    if (model_of(larger).block_parameters() > kMostWeightsPerToken * text.count) break;
    size = larger;
  }
  // With new text to read at every step, a narrow model learns more from the steps that a smaller
  // feed-forward block saves. On text that is read again and again, it does not.
  const bool is_short_of_time = size.width <= 128 && epochs(size) < 1.5;
  size.feed_forward = is_short_of_time ? size.width * 3 / 2 : planned_feed_forward(size.width);
  return size;
}

// On texts of 1 to 300 KB, from scratch and in fine-tuning, this batch scored best or close to it.
// A run of few --steps needs a larger one, to read its text as often as a timed run.
int64_t planned_batch_size(int64_t usual, int64_t tokens, int64_t context,
                           const Schedule& schedule) {
  double wanted_steps = 32;  // In an epoch.
  if (schedule.steps > 0) wanted_steps = std::min(wanted_steps, schedule.steps / kMostEpochs);
  const auto largest = static_cast<uint64_t>(sequences_per_epoch(tokens, context) / wanted_steps);
  return std::clamp<int64_t>(std::bit_floor(largest), 1, usual);
}

// A piece's features hold a trace of each place where it comes. In a small text, or one that is
// read whole, the model learns to lean on that trace, which unseen text lacks.
Sharing planned_sharing(double work, int64_t tokens, const ModelConfig& model,
                        const StepSettings& step, const Schedule& schedule) {
  constexpr double kLeastTokens = 8e6;
  constexpr double kLeastRead = 2e6;  // Or counting would take much of the run's time.
  const double read = tokens * expected_epochs(work, tokens, model, step, schedule);
  const bool repays = tokens >= kLeastTokens && read >= kLeastRead && read < tokens;
  return repays ? Sharing::counts : Sharing::letters;
}

// Decay makes the weights forget in 1 / (rate × decay) steps. That memory is two epochs long for
// text that is seen once, and shrinks to half an epoch for text that is seen four times or more.
// The rule is fitted to runs of 1.5 to 10 epochs on Arabic books and Egyptian Wikipedia.
double planned_weight_decay(double work, int64_t tokens, const ModelConfig& model,
                            const StepSettings& step, const Schedule& schedule) {
  const double per_epoch = steps_per_epoch(tokens, model.context, step);
  const double epochs = expected_epochs(work, tokens, model, step, schedule);
  const double memory_steps = per_epoch * std::max(0.5, 2 / epochs);
  const double decay = 1 / (default_learning_rate(OptimizerKind::muon) * memory_steps);
  // In trials on little text, the narrowest model could bear less decay than a wider one.
  const double most = model.width < 128 ? 0.8 : 1.4;
  const double for_muon = std::stod(std::format("{:.2g}", std::clamp(decay, 0.01, most)));
  // A step shrinks the weights by rate × decay, so a lower rate needs more. It is rounded, to read.
  const double rates =
      default_learning_rate(OptimizerKind::muon) / default_learning_rate(step.optimizer.kind);
  return std::stod(std::format("{:.3g}", for_muon * rates));
}

double training_memory(const ModelConfig& model, const StepSettings& step, Backend backend) {
  constexpr double kProgram = 200e6;
  constexpr double kCopies = 3;  // The weights, and about twice as much optimiser state.
  const WorkSplit split = split_work(model, step, backend, torch::kCPU, step.sequences());
  // Count features come in 16 bits. Counting takes about 500 MB more, before the steps begin.
  const bool counts = step.embeddings.sharing == Sharing::counts;
  const double counting = counts ? 500e6 + 2.0 * model.vocab_size * kCountFeatures : 0;
  return kProgram + counting + sizeof(float) * kCopies * model.parameters() +
         split.workers * split.worker_memory +
         sizeof(int64_t) * 1.0 * step.sequences() * model.context;
}

}  // namespace intibah
