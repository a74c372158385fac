#include "train/lazy_table.h"

#include <numeric>

#include "model/fast/backward.h"
#include "model/fast/kernels/updates.h"
#include "model/fast/operations.h"

namespace intibah {
namespace {

constexpr float kSquareBeta = 0.99, kSquareEpsilon = 1e-10;
// A shared vector moves many rows, so it learns more slowly than a piece's own.
constexpr float kSharedRate = 0.35;

std::span<const int64_t> numbers_in(const Tensor& list) {
  return {list.data_ptr<int64_t>(), static_cast<size_t>(list.numel())};
}

}  // namespace

LazyTable::LazyTable(const Tensor& initial, const SharedVectors& shared, double rate,
                     double weight_decay, Backend backend)
    : parts_(initial.size(0)),
      rate_(rate),
      weight_decay_(weight_decay),
      use_kernels_(fast::has_kernels(initial, backend)) {
  const int32_t pieces = initial.size(0);
  int32_t count = pieces;
  for (int32_t piece = 0; piece < pieces; ++piece) {
    parts_[piece].push_back(piece);
    if (shared.empty()) continue;
    for (const int32_t vector : shared.at(piece))
      count = std::max(count, parts_[piece].emplace_back(pieces + vector) + 1);
  }
  vectors_ = torch::zeros({count, initial.size(1)}, initial.device());
  vectors_.slice(0, 0, pieces).copy_(initial.detach());
  squares_ = torch::zeros({count}, initial.device());
}

std::pair<Tensor, Tensor> LazyTable::uses(const Tensor& pieces) const {
  std::vector<int64_t> vectors, places;
  for (int64_t place = 0; const int64_t piece : numbers_in(pieces)) {
    vectors.insert(vectors.end(), parts_[piece].begin(), parts_[piece].end());
    places.resize(vectors.size(), place++);
  }
  return {torch::tensor(vectors, vectors_.device()), torch::tensor(places, vectors_.device())};
}

Tensor LazyTable::rows(const Tensor& pieces) const {
  const int64_t width = vectors_.size(1);
  const float scale = scale_.item<float>();
  Tensor out = torch::empty({pieces.numel(), width}, vectors_.device());
  if (!use_kernels_) {
    const auto [vectors, places] = uses(pieces);
    return out.zero_().index_add_(0, places, vectors_.index_select(0, vectors)) * scale;
  }
  const kernels::Output table = fast::rows_of(vectors_), sums = fast::rows_of(out);
  const auto list = numbers_in(pieces);
  at::parallel_for(0, pieces.numel(), 64, [&](int64_t n, int64_t end) {
    for (; n < end; ++n) kernels::sum_rows(width, table, parts_[list[n]], scale, sums.row(n));
  });
  return out;
}

void LazyTable::update(const Tensor& pieces, const Tensor& gradient, int64_t step, double lr_scale,
                       const Tensor& gradient_scale) {
  scale_ *= 1 - rate_ * lr_scale * weight_decay_;
  if (scale_.item<float>() < 1e-3) {  // Long before the stored numbers would overflow.
    vectors_ *= scale_.item<float>();
    scale_.fill_(1);
  }
  squares_ *= kSquareBeta;
  const float correction = 1 - std::pow(kSquareBeta, step + 1),
              rate = rate_ * lr_scale / scale_.item<float>();
  if (use_kernels_)
    return update_used(pieces, gradient, correction, rate, gradient_scale.item<float>());

  const auto [vectors, places] = uses(pieces);
  const Tensor all =
      torch::zeros_like(vectors_).index_add_(0, vectors, gradient.index_select(0, places)) *
      gradient_scale;
  squares_ += (1 - kSquareBeta) * all.square().mean(1);
  Tensor sizes = rate / ((squares_ / correction).sqrt() + kSquareEpsilon);
  sizes.slice(0, std::ssize(parts_)) *= kSharedRate;
  vectors_ -= sizes.unsqueeze(1) * all;
}

void LazyTable::update_used(const Tensor& pieces, const Tensor& gradient, float correction,
                            float rate, float gradient_scale) {
  // A counting sort: the rows that use vector v are users[starts[v]] up to users[starts[v + 1]].
  const auto list = numbers_in(pieces);
  std::vector<int32_t> starts(vectors_.size(0) + 1), used;
  for (const int64_t piece : list) {
    for (const int32_t vector : parts_[piece]) {
      if (starts[vector]++ == 0) used.push_back(vector);
    }
  }
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  std::vector<int32_t> users(starts.back());
  for (int32_t place = 0; place < std::ssize(list); ++place) {
    for (const int32_t vector : parts_[list[place]]) users[--starts[vector]] = place;
  }

  const int64_t width = vectors_.size(1);
  fast::check_shape(gradient, {pieces.numel(), width});
  const kernels::Output table = fast::rows_of(vectors_), rows = fast::rows_of(gradient);
  float* squares = squares_.data_ptr<float>();
  at::parallel_for(0, std::ssize(used), 64, [&](int64_t n, int64_t end) {
    std::vector<float> sum(width);
    for (; n < end; ++n) {
      const int32_t vector = used[n];
      kernels::sum_rows(width, rows,
                        {users.begin() + starts[vector], users.begin() + starts[vector + 1]},
                        gradient_scale, sum.data());
      const float its_rate = vector < std::ssize(parts_) ? rate : rate * kSharedRate;
      kernels::rmsprop_update(width, {kSquareBeta, kSquareEpsilon, correction, its_rate},
                              sum.data(), squares + vector, table.row(vector));
    }
  });
}

}  // namespace intibah
