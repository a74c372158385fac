// Scoring and decoding, where a large vocabulary's logits would be nearly all of the work.
#include <unordered_map>

#include "model/fast/fast.h"

namespace intibah::fast {
namespace {

float logit(const float* x, kernels::Input matrix, int64_t piece) {
  float result = 0;
  kernels::matmul({1, 1, matrix.row_step}, {x, matrix.row_step}, matrix.from(piece).transposed(),
                  {&result, 1}, kernels::Write::assign, Precision::float32);
  return result;
}

}  // namespace

Tensor surprisals(const Tensor& x, const Tensor& matrix, const Tensor& targets,
                  const Tensor& bias) {
  const int64_t total = row_count(x), width = x.size(-1);
  const kernels::Input states = rows_of(x), pieces = rows_of(matrix);
  const float* biases = bias.defined() ? rows_of(bias).data : nullptr;

  // Texts that start alike, as the two of a minimal pair do, have equal rows, which share a sum.
  std::unordered_map<std::string_view, int64_t> numbers;
  std::vector<int64_t> number_of(total);
  const Tensor space = torch::empty({total, width});
  const kernels::Output distinct = rows_of(space);
  for (int64_t i = 0; i < total; ++i) {
    const std::string_view bytes(reinterpret_cast<const char*>(states.row(i)),
                                 width * sizeof(float));
    number_of[i] = numbers.try_emplace(bytes, numbers.size()).first->second;
    std::copy_n(states.row(i), width, distinct.row(number_of[i]));
  }
  std::vector<double> sums(numbers.size());
  parallel_ranges(std::ssize(sums), 1, [&](int64_t first, int64_t count) {
    kernels::log_sum_exp({count, matrix.size(0), width}, distinct.from(first), pieces, biases,
                         &sums[first]);
  });

  const Tensor result = torch::empty(targets.sizes());
  const int64_t* ids = targets.data_ptr<int64_t>();
  for (int64_t i = 0; float& nats : std::span(result.data_ptr<float>(), total)) {
    nats = sums[number_of[i]] - logit(states.row(i), pieces, ids[i]);
    if (biases != nullptr) nats -= biases[ids[i]];
    ++i;
  }
  return result;
}

LikelyLogits::LikelyLogits(const Tensor& matrix)
    : matrix_(matrix),
      rounded_(torch::empty({matrix.numel() + 32}, torch::kInt8)),
      scales_(matrix.size(0)),
      bounds_(matrix.size(0)) {
  const int64_t width = matrix.size(1);
  parallel_ranges(matrix.size(0), 1, [&](int64_t first, int64_t count) {
    kernels::round_to_int8({count, width}, rows_of(matrix).from(first),
                           rounded_.data_ptr<int8_t>() + first * width, &scales_[first]);
  });
}

std::map<int32_t, float> LikelyLogits::of(const Tensor& state, float reach,
                                          std::span<const int32_t> also) {
  const int64_t vocabulary = matrix_.size(0), width = matrix_.size(1);
  check_shape(state, {1, width});
  const float* x = rows_of(state).data;
  const kernels::Input pieces = rows_of(matrix_);
  parallel_ranges(vocabulary, 1, [&](int64_t first, int64_t count) {
    kernels::bound_logits({count, width}, x, rounded_.data_ptr<int8_t>() + first * width,
                          &scales_[first], &bounds_[first]);
  });

  std::map<int32_t, float> logits;
  for (const int32_t piece : also) logits[piece] = logit(x, pieces, piece);
  // The floor rises to `reach` below the best exact logit so far. The commonest pieces come first,
  // so it rises early.
  float floor = -INFINITY;
  const float* bounds = bounds_.data();
  for (int32_t piece = 0; piece < vocabulary; ++piece) {
    if (bounds[piece] < floor || logits.contains(piece)) continue;
    const float exact = logit(x, pieces, piece);
    if (exact < floor) continue;
    logits[piece] = exact;
    floor = std::max(floor, exact - reach);
  }
  return logits;
}

}  // namespace intibah::fast
