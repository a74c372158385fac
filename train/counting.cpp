// The neighbours' vectors follow Stratos, Collins and Hsu, 2015, and the passages' vectors are
// latent semantic analysis. Both are singular vectors of a table of counts.
#include "train/counting.h"

#include <numbers>

#include "model/fast/fast.h"
#include "model/score.h"

namespace intibah {
namespace {

constexpr int64_t kRank = 128, kPassageTokens = 512;
static_assert(kCountFeatures == 3 * (kRank - 1) + 2);

// A sparse table of counts. Each row lists its columns, and a column as often as its count there.
using Counts = VectorLists;

Counts transposed(const Counts& table, int64_t columns) {
  Counts result(columns);
  for (int32_t row = 0; row < std::ssize(table); ++row) {
    for (const int32_t column : table[row]) result[column].push_back(row);
  }
  return result;
}

// For each piece, the pieces that follow it. A pair that comes n times counts about √n times, so
// that a few set phrases do not outweigh all else.
Counts count_followers(const TokenFile& tokens, std::span<const Window> passages) {
  Counts followers(tokens.header().vocab_size);
  for (const auto [start, length, skipped] : passages) {
    for (int64_t i = start; i < start + length; ++i) followers[tokens[i]].push_back(tokens[i + 1]);
  }
  std::vector<int32_t> times(followers.size());
  for (std::vector<int32_t>& row : followers) {
    for (const int32_t piece : row) ++times[piece];
    std::vector<int32_t> roots;
    for (const int32_t piece : row) {
      if (times[piece] > 0) roots.insert(roots.end(), std::lround(std::sqrt(times[piece])), piece);
      times[piece] = 0;
    }
    row = std::move(roots);
  }
  return followers;
}

// For each piece, the passages that hold it. One that is in an eighth of them tells of no topic.
Counts count_passages(const TokenFile& tokens, std::span<const Window> passages) {
  Counts holders(tokens.header().vocab_size);
  for (int32_t number = 0; const auto [start, length, skipped] : passages) {
    for (int64_t i = start; i < start + length; ++i) {
      std::vector<int32_t>& row = holders[tokens[i]];
      if (row.empty() || row.back() != number) row.push_back(number);
    }
    ++number;
  }
  for (std::vector<int32_t>& row : holders) {
    if (row.size() > passages.size() / 8) row = std::vector<int32_t>();
  }
  return holders;
}

// [rows, 1]: one over the root of each row's total.
Tensor row_weights(const Counts& table) {
  std::vector<float> totals;
  for (const std::vector<int32_t>& row : table) totals.push_back(row.size() + 1);
  return torch::tensor(totals).rsqrt().unsqueeze(1);
}

// A table in which each count is divided by the roots of its row's and its column's totals.
struct ScaledTable {
  ScaledTable(Counts counts, int64_t width)
      : rows(std::move(counts)),
        columns(transposed(rows, width)),
        of_rows(row_weights(rows)),
        of_columns(row_weights(columns)) {}

  Tensor times(const Tensor& x) const { return product(rows, x * of_columns).mul_(of_rows); }
  Tensor transposed_times(const Tensor& x) const {
    return product(columns, x * of_rows).mul_(of_columns);
  }
  static Tensor product(const Counts& table, const Tensor& x) {
    return fast::sum_vectors(x, table, torch::arange(std::ssize(table)), 1);
  }

  Counts rows, columns;
  Tensor of_rows, of_columns;
};

// The first kRank left singular vectors, as columns, and their singular values. They are found by
// power iteration from random vectors, of which two rounds trained as well as four.
std::pair<Tensor, Tensor> singular_vectors(const ScaledTable& table) {
  Tensor vectors = torch::randn({std::ssize(table.rows), kRank}, at::detail::createCPUGenerator(1));
  Tensor values;
  for (int round = 0; round < 2; ++round) {
    vectors = table.times(table.transposed_times(vectors));
    // This makes the columns orthonormal again, with the strongest first.
    const auto [squares, turn] = torch::linalg_eigh(vectors.t().mm(vectors));
    const Tensor lengths = squares.flip(0).clamp_min(1e-6).sqrt();
    vectors = vectors.mm(turn.flip(1) / lengths);
    values = lengths.sqrt();
  }
  return {vectors, values};
}

// Each row gets a length of 1, before and after the mean is taken off. A row of zeros stays. The
// first singular vector is left out, because it tells only how common a piece is.
Tensor standardized(const Tensor& vectors) {
  const auto lengths = [](const Tensor& x) { return x.norm(2, 1, /*keepdim=*/true) + 1e-9; };
  Tensor rows = vectors.slice(1, 1) / lengths(vectors.slice(1, 1));
  rows = (rows - rows.mean(0)) * (lengths(rows) > 0.5);
  return (rows / lengths(rows)).to(torch::kHalf);
}

Tensor neighbour_features(const TokenFile& tokens, std::span<const Window> passages) {
  const ScaledTable table(count_followers(tokens, passages), tokens.header().vocab_size);
  const auto [left, values] = singular_vectors(table);
  const Tensor right = table.transposed_times(left) / values;
  return torch::cat({standardized(left * values.sqrt()), standardized(right * values.sqrt())}, 1);
}

Tensor topic_features(const TokenFile& tokens, std::span<const Window> passages) {
  const auto [left, values] =
      singular_vectors({count_passages(tokens, passages), std::ssize(passages)});
  return standardized(left * values.sqrt());
}

}  // namespace

Tensor count_features(const TokenFile& tokens, const Tensor& frequencies) {
  const auto passages = spread_windows(tokens.size(), kPassageTokens, kMostCountedTokens);
  const Tensor neighbours = neighbour_features(tokens, passages);
  const Tensor topics = topic_features(tokens, passages);
  const Tensor logs = (frequencies * tokens.size()).log1p().unsqueeze(1);
  const Tensor commonness = (logs - logs.mean()) / (logs.std() + 1e-9);
  // With a constant, the map can learn what all rows have in common.
  const Tensor others = 0.35 * torch::cat({commonness, torch::ones_like(logs)}, 1);
  // The three long parts together get a length of 1.
  return torch::cat({neighbours, topics, others.to(torch::kHalf)}, 1).div_(std::numbers::sqrt3);
}

}  // namespace intibah
