#include "train/lazy_table.h"

#include "model/fast/fast.h"
#include "model/fast/kernels/kernels.h"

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

Tensor LazyTable::use(const Tensor& pieces, fast::Jobs& jobs) {
  pieces_ = pieces;
  // update() needs it, and here it keeps no other thread waiting.
  if (use_kernels_) jobs.insert(jobs.begin(), [this] { find_users(); });
  return rows(pieces, jobs);
}

Tensor LazyTable::all_rows() const {
  fast::Jobs jobs;
  const Tensor all = rows(torch::arange(std::ssize(parts_)), jobs);
  fast::run_jobs(jobs);
  return all;
}

Tensor LazyTable::rows(const Tensor& pieces, fast::Jobs& jobs) const {
  const int64_t width = vectors_.size(1);
  const float scale = scale_.item<float>();
  Tensor out = torch::empty({pieces.numel(), width}, vectors_.device());
  if (!use_kernels_) {
    const auto [vectors, places] = uses(pieces);
    return out.zero_().index_add_(0, places, vectors_.index_select(0, vectors)) * scale;
  }
  fast::add_jobs(jobs, pieces.numel(), 64, [=, this](int64_t first, int64_t count) {
    const kernels::Output table = fast::rows_of(vectors_), sums = fast::rows_of(out);
    for (int64_t n = first; const int64_t piece : numbers_in(pieces).subspan(first, count))
      kernels::sum_rows(width, table, parts_[piece], scale, sums.row(n++));
  });
  return out;
}

void LazyTable::update(const Tensor& gradient, int64_t step, double lr_scale,
                       const Tensor& gradient_scale, fast::Jobs& jobs) {
  scale_ *= 1 - rate_ * lr_scale * weight_decay_;
  if (scale_.item<float>() < 1e-3) {  // Long before the stored numbers would overflow.
    vectors_ *= scale_.item<float>();
    scale_.fill_(1);
  }
  squares_ *= kSquareBeta;
  const float correction = 1 - std::pow(kSquareBeta, step + 1),
              rate = rate_ * lr_scale / scale_.item<float>();
  if (use_kernels_)
    return update_used(gradient, correction, rate, gradient_scale.item<float>(), jobs);

  const auto [vectors, places] = uses(pieces_);
  const Tensor all =
      torch::zeros_like(vectors_).index_add_(0, vectors, gradient.index_select(0, places)) *
      gradient_scale;
  squares_ += (1 - kSquareBeta) * all.square().mean(1);
  Tensor sizes = rate / ((squares_ / correction).sqrt() + kSquareEpsilon);
  sizes.slice(0, std::ssize(parts_)) *= kSharedRate;
  vectors_ -= sizes.unsqueeze(1) * all;
}

// A counting sort of the step's rows by their vectors.
void LazyTable::find_users() {
  const auto list = numbers_in(pieces_);
  std::vector<int32_t> ends(
      vectors_.size(0));  // First each vector's count, and then its end in users_.
  used_.clear();
  for (const int64_t piece : list) {
    for (const int32_t vector : parts_[piece]) {
      if (ends[vector]++ == 0) used_.push_back(vector);
    }
  }
  starts_.assign(1, 0);
  for (const int32_t vector : used_) starts_.push_back(ends[vector] += starts_.back());
  users_.resize(starts_.back());
  for (int32_t place = 0; place < std::ssize(list); ++place) {
    for (const int32_t vector : parts_[list[place]]) users_[--ends[vector]] = place;
  }
}

void LazyTable::update_used(const Tensor& gradient, float correction, float rate,
                            float gradient_scale, fast::Jobs& jobs) {
  const int64_t width = vectors_.size(1);
  fast::check_shape(gradient, {pieces_.numel(), width});
  const kernels::Output table = fast::rows_of(vectors_), rows = fast::rows_of(gradient);
  float* squares = squares_.data_ptr<float>();
  fast::add_jobs(jobs, std::ssize(used_), 128, [=, this](int64_t first, int64_t count) {
    std::vector<float> sum(width);
    for (int64_t n = first; n < first + count; ++n) {
      const int32_t vector = used_[n];
      // The vectors lie scattered, so a later one is asked for now.
      const float* later = table.row(used_[std::min(n + 4, first + count - 1)]);
      for (int64_t i = 0; i < width; i += 16) __builtin_prefetch(later + i);
      kernels::sum_rows(width, rows, {users_.begin() + starts_[n], users_.begin() + starts_[n + 1]},
                        gradient_scale, sum.data());
      const float its_rate = vector < std::ssize(parts_) ? rate : rate * kSharedRate;
      kernels::rmsprop_update(width, {kSquareBeta, kSquareEpsilon, correction, its_rate},
                              sum.data(), squares + vector, table.row(vector));
    }
  });
}

}  // namespace intibah
