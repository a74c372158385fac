#include "project/plan.h"

#include "base/stopwatch.h"
#include "model/operations.h"

namespace intibah {
namespace {

struct Size {
  double least_work;  // In floating-point operations.
  int64_t layers, width, context, vocab_size, batch_size;

  ModelConfig config() const {
    return {vocab_size, layers, default_heads(width), width, default_feed_forward(width), context};
  }
};

// The first two sizes won trials of a few minutes on Arabic books. In the others, the blocks'
// weights grow about as the square root of the work, as in Hoffmann et al., 2022.
constexpr std::array<Size, 6> kSizes{{{0, 2, 128, 128, 2048, 16},
                                      {14e12, 3, 128, 256, 2048, 16},
                                      {60e12, 4, 192, 256, 4096, 16},
                                      {350e12, 6, 256, 256, 8192, 32},
                                      {2e15, 6, 384, 512, 8192, 32},
                                      {8e15, 6, 512, 512, 16384, 64}}};

// Rules of thumb for little text, which keep a model from learning it by heart.
constexpr double kMostEpochs = 16;
constexpr double kMostWeightsPerToken = 4;

// A whole step's speed over that of one large product. The CPU's is the share of the peak that the
// step benchmark reaches. The GPU's is a guess, which has never been measured.
constexpr double kCpuEfficiency = 0.7, kGpuEfficiency = 0.2;

// A line through the bytes that a token stands for in Arabic books. It is within 5% of what
// `prepare` gives there: 4.65 at 2,048 pieces, 5.28 at 4,096, 5.92 at 8,192 and 6.57 at 16,384.
double bytes_per_token(int64_t vocab_size) { return 0.8 * std::log2(vocab_size) - 4.3; }

// Decay makes the weights forget in 1 / (rate × decay) steps. That memory is three epochs long for
// text that is seen once, and shrinks as the square root of the epochs. Both are rules of thumb.
double planned_weight_decay(double epochs, double steps_per_epoch) {
  const double memory_steps = 3 * steps_per_epoch / std::sqrt(epochs);
  const double decay = 1 / (default_learning_rate(OptimizerKind::muon) * memory_steps);
  return std::stod(std::format("{:.2g}", std::clamp(decay, 0.01, 2.0)));  // Two digits, to read.
}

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
  return (cpu ? kCpuEfficiency : kGpuEfficiency) * 2 * rows * width * width / shortest;
}

Choices plan_run(double work, int64_t text_bytes) {
  const auto tokens_for = [&](const Size& size) {
    return text_bytes / bytes_per_token(size.vocab_size);
  };
  Size size = kSizes[0];
  for (const Size& larger : kSizes) {
    const bool enough_text =
        kMostWeightsPerToken * tokens_for(larger) >= larger.config().block_parameters();
    if (work >= larger.least_work && enough_text) size = larger;
  }
  const double tokens = tokens_for(size);
  const double epochs = std::min(kMostEpochs, work / size.config().work_per_token() / tokens);
  const double decay = planned_weight_decay(epochs, tokens / (size.batch_size * size.context));
  return {.model = {.vocab_size = size.vocab_size,
                    .layers = size.layers,
                    .width = size.width,
                    .context = size.context},
          .step = {.batch_size = size.batch_size, .optimizer = {.weight_decay = decay}},
          .schedule = {.max_epochs = kMostEpochs}};
}

}  // namespace intibah
