#include "cli/plan.h"

#include "base/stopwatch.h"
#include "model/operations.h"
#include "train/optimizer.h"

namespace intibah {
namespace {

struct Size {
  double least_work;
  int64_t layers, width, context, vocab_size, batch_size;

  ModelConfig config() const {
    return {vocab_size, layers, width / 64, width, default_feed_forward(width), context};
  }
};

// The blocks' weights grow about as the square root of the work.
constexpr std::array<Size, 6> kSizes{{{0, 2, 128, 128, 2048, 16},
                                      {14e12, 3, 128, 256, 2048, 16},
                                      {60e12, 4, 192, 256, 4096, 16},
                                      {350e12, 6, 256, 256, 8192, 32},
                                      {2e15, 6, 384, 512, 8192, 32},
                                      {8e15, 6, 512, 512, 16384, 64}}};

constexpr double kMostEpochs = 16;

}  // namespace

double measure_speed(const Machine& machine) {
  const torch::NoGradGuard no_autograd;
  const bool cpu = machine.device.is_cpu();
  const int64_t rows = cpu ? 512 * at::get_num_threads() : 32768, width = 512;
  const Tensor x = torch::ones({rows, width}, machine.device),
               matrix = torch::ones({width, width}, machine.device);
  double shortest = INFINITY;
  for (int trial = 0; trial < 20; ++trial) {
    const Stopwatch watch;
    linear(x, {matrix}, machine.backend)[0][0].item<float>();  // Reading it waits for a GPU.
    shortest = std::min(shortest, watch.seconds());
  }
  // A whole step is slower than its products.
  return (cpu ? 0.7 : 0.2) * 2 * rows * width * width / shortest;
}

Given plan_run(double work, int64_t text_bytes) {
  const auto tokens_for = [&](const Size& size) {
    return text_bytes / (0.8 * std::log2(size.vocab_size) - 4.3);
  };
  Size size = kSizes[0];
  for (const Size& larger : kSizes) {
    if (work >= larger.least_work && 4 * tokens_for(larger) >= larger.config().block_parameters())
      size = larger;
  }
  const double epochs =
      std::min(kMostEpochs, work / size.config().work_per_token() / tokens_for(size));
  // Decay makes the weights forget in 1 / (rate × decay) steps. The more often the text comes back,
  // the smaller the part of an epoch that this should be.
  const double epoch_steps = tokens_for(size) / (size.batch_size * size.context);
  const double decay =
      std::sqrt(epochs) / (3 * default_learning_rate(OptimizerKind::muon) * epoch_steps);
  const auto value = [](auto number) { return Strings{std::format("{}", number)}; };
  return {{"layers", value(size.layers)},
          {"width", value(size.width)},
          {"context", value(size.context)},
          {"vocab-size", value(size.vocab_size)},
          {"batch-size", value(size.batch_size)},
          {"max-epochs", value(kMostEpochs)},
          {"weight-decay", {std::format("{:.2g}", std::clamp(decay, 0.01, 2.0))}}};
}

}  // namespace intibah
