#include "cli/plan.h"

#include "base/stopwatch.h"
#include "model/operations.h"

namespace intibah {

double measure_speed(const Machine& machine) {
  const torch::NoGradGuard no_autograd;
  const bool cpu = machine.device.is_cpu();
  const int64_t rows = cpu ? 512 * at::get_num_threads() : 32768, width = 512;
  const Tensor x = torch::ones({rows, width}, machine.device), matrix = torch::ones({width, width}, machine.device);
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
  return {{"max-epochs", {"10"}}, {"batch-size", {work > text_bytes ? "16" : "8"}}};
}

}  // namespace intibah
