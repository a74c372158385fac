// The measurements that need the model's insides. Each checks its result and prints a line of JSON.
//
//   measure matmul ROWS INPUTS OUTPUTS | attention T | cost full|window|linear|reference T
#include <sys/resource.h>

#include <iostream>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/terminal.h"
#include "model/attention.h"
#include "model/fast/fast.h"
#include "model/fast/machine.h"
#include "model/operations.h"

namespace intibah {
namespace {

using nlohmann::json;
constexpr Backend kFused{Kernels::fused};
using Work = std::function<Tensors()>;

// The median seconds of each. They take turns, so that noise falls on all alike.
std::vector<double> race(const std::vector<Work>& rivals) {
  std::vector<std::vector<double>> times(rivals.size());
  for (const Stopwatch whole; times[0].size() < 5 || whole.seconds() < 1;) {
    for (size_t i = 0; i < rivals.size(); ++i) {
      const Stopwatch watch;
      rivals[i]();
      times[i].push_back(watch.seconds());
    }
  }
  std::vector<double> medians;
  for (auto& all : times) {
    std::ranges::sort(all);
    medians.push_back(all[all.size() / 2]);
  }
  return medians;
}

void require_equal(const Tensor& ours, const Tensor& theirs) {
  const auto gap = ((ours - theirs).abs().max() / theirs.abs().max()).item<double>();
  if (!(gap < 1e-4)) throw UserError("the results differ by {} of their scale.", gap);
}

Tensors gradients(const Tensor& output, const Tensors& inputs, const Tensor& upstream) {
  return torch::autograd::grad({output}, inputs, {upstream});
}

// q, k and v as [B, H, T, D], from [B, T, 3, H, D].
Tensors unpacked(const Tensor& qkv) { return qkv.permute({2, 0, 3, 1, 4}).unbind(); }

json matmul(int64_t rows, int64_t inputs, int64_t outputs) {
  const Tensor x = torch::randn({rows, inputs}).requires_grad_(),
               upstream = torch::randn({rows, outputs});
  const Tensor w = torch::randn({outputs, inputs}).requires_grad_();
  const Work ours = [&] { return gradients(linear(x, {w}, kFused), {x, w}, upstream); };
  const Work theirs = [&] { return gradients(torch::linear(x, w), {x, w}, upstream); };
  for (const int i : {0, 1}) require_equal(ours()[i], theirs()[i]);
  const auto seconds = race({ours, theirs});
  return {{"work", 6.0 * rows * inputs * outputs}, {"ours", seconds[0]}, {"peer", seconds[1]}};
}

// Each side gets its inputs laid out as it likes them.
json attention(int64_t length) {
  const int64_t batch = std::max<int64_t>(1, 2048 / length), heads = 4, size = 64;
  const Tensor qkv = torch::randn({batch, length, 3, heads, size}).requires_grad_();
  const Tensor upstream = torch::randn({batch, length, heads, size});
  Tensors parts = unpacked(qkv.detach());
  for (Tensor& part : parts) part = part.contiguous().requires_grad_();
  const Work ours = [&] { return gradients(fast::flash_attention(qkv), {qkv}, upstream); };
  const Work theirs = [&] {
    const Tensor out =
        torch::scaled_dot_product_attention(parts[0], parts[1], parts[2], {}, 0, true);
    return gradients(out, parts, upstream.transpose(1, 2));
  };
  require_equal(torch::stack(unpacked(ours()[0])), torch::stack(theirs()));
  const auto seconds = race({ours, theirs});
  return {{"work", 7.0 * batch * heads * length * length * size},
          {"ours", seconds[0]},
          {"peer", seconds[1]}};
}

double peak_bytes() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return 1024.0 * usage.ru_maxrss;
}

json cost(const std::string& kind, int64_t length) {
  const int64_t window = kind == "window" ? 64 : INT32_MAX;
  const auto run = [&](const Tensor& qkv, bool plain) {
    if (!plain && kind != "linear")
      return gradients(fast::flash_attention(qkv, {.window = window}), {qkv}, qkv.select(2, 0));
    const Tensors x = unpacked(qkv);
    const Tensor out = kind != "linear"
                           ? reference_attention(x[0], x[1], x[2], {.window = window}).output
                       : plain ? reference_linear_attention(x[0], x[1], x[2]).output
                               : fast::chunked_linear_attention(x[0], x[1], x[2]);
    return gradients(out, {qkv}, x[0]);
  };
  const Tensor few = torch::randn({1, 100, 3, 4, 64}).requires_grad_();
  require_equal(run(few, false)[0], run(few, true)[0]);
  const double before = peak_bytes();
  const Tensor qkv = torch::randn({1, length, 3, 4, 64}).requires_grad_();
  run(qkv, kind == "reference");
  const double bytes = peak_bytes() - before;
  return {{"bytes", bytes}, {"seconds", race({[&] { return run(qkv, kind == "reference"); }})[0]}};
}

json measure(const std::vector<std::string>& words) {
  set_up_process();
  const auto size = [&](int at) { return std::stoll(words.at(at)); };
  if (words.at(0) == "matmul") return matmul(size(1), size(2), size(3));
  if (words[0] == "attention") return attention(size(1));
  return cost(words.at(1), size(2));
}

}  // namespace
}  // namespace intibah

int main(int count, char** arguments) try {
  std::cout << intibah::measure({arguments + 1, arguments + count}) << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
