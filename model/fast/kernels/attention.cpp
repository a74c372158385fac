// Scores are held transposed, [key][query], so each SIMD lane owns one query and the softmax needs
// no sums across lanes. Queries go in tiles of 64, and a tile meets its keys in blocks.

#include <algorithm>
#include <array>
#include <cmath>

#include "model/fast/kernels/kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "model/fast/kernels/attention.cpp"
#include <hwy/foreach_target.h>

#include "model/fast/kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace intibah::kernels::HWY_NAMESPACE {

constexpr int64_t kTile = 64;
constexpr int64_t kStair = 16;  // The diagonal is followed in steps of this many keys.
static_assert(kStair % kLanes == 0);

using PerQuery = std::array<float, kTile>;

struct Tile {
  Tile(Head head, int64_t first)
      : count(std::min(kTile, head.queries - first)),
        padded((count + kLanes - 1) / kLanes * kLanes),
        position(head.past + first),
        first_key(std::max<int64_t>(0, position - head.window + 1)) {}

  int64_t count;     // Of queries.
  int64_t padded;    // To whole vectors. The spare lanes hold rubbish that is never used.
  int64_t position;  // Of the first query.
  int64_t first_key;
};

// Some keys, and the first query of the tile that may see any of them.
struct Block {
  int64_t key;
  int64_t keys;
  int64_t query;
};

template <typename Visit>
HWY_INLINE void for_each_block(Tile tile, const Visit& visit) {
  for (int64_t key = tile.first_key; key < tile.position + tile.count;) {
    const Block block =
        key < tile.position
            ? Block{key, std::min(kTile, tile.position - key), 0}
            : Block{key, std::min(kStair, tile.position + tile.count - key), key - tile.position};
    visit(block);
    key += block.keys;
  }
}

// [count, D] to [D, kTile].
void transpose_tile(Head head, Tile tile, Input rows, Output columns) {
  if (tile.count < tile.padded) std::fill_n(columns.data, head.size * kTile, 0.0F);
  transpose(tile.count, head.size, rows.data, rows.row_step, columns.data, kTile);
}

// out[key][query] = rows[key] · columns[query]
void multiply_block(Head head, Tile tile, Block block, Input rows, Input columns, Output out) {
  matmul_in_cache({block.keys, tile.padded - block.query, head.size}, rows.from(block.key),
                  columns.from(0, block.query), out.from(0, block.query), Write::assign);
}

// Sets the scores of keys after a query, or before its window, to -∞.
void mask_block(Head head, Tile tile, Block block, Output scores) {
  const hn::RebindToSigned<Floats> integers;
  const auto window = hn::Set(integers, std::min<int64_t>(head.window, INT32_MAX));
  for (int64_t j = block.query; j < tile.padded; j += kLanes) {
    const int64_t distance = tile.position + j - block.key;  // From the first key to lane 0.
    if (distance >= block.keys - 1 && distance + kLanes <= head.window) continue;
    for (int64_t i = 0; i < block.keys; ++i) {
      const auto distances = hn::Iota(integers, distance - i);
      const auto seen = hn::And(distances >= hn::Zero(integers), distances < window);
      float* at = scores.row(i) + j;
      store(hn::IfThenElse(hn::RebindMask(Floats(), seen), load(at), splat(-INFINITY)), at);
    }
  }
}

// Dropout::factor(), for one key and the queries from `position` on.
HWY_INLINE Vector dropout_factor(Head head, int64_t position, int64_t key) {
  const hn::RebindToUnsigned<Floats> words;
  const auto word = [&](uint32_t value) HWY_ATTR { return hn::Set(words, value); };
  auto x = hn::Iota(words, position) * word(0x9E3779B1) + word(head.dropout_stream);
  x = hn::Xor(x, word(key * 0x27D4EB2F));
  x = hn::Xor(x, hn::ShiftRight<16>(x)) * word(0x85EBCA6B);
  x = hn::Xor(x, hn::ShiftRight<13>(x)) * word(0xC2B2AE35);
  const auto kept = x >= word(static_cast<uint32_t>(head.dropout * 0x1p32F));
  return hn::IfThenElseZero(hn::RebindMask(Floats(), kept), splat(1 / (1 - head.dropout)));
}

void clear(int64_t rows, int64_t columns, Output matrix) {
  for (int64_t i = 0; i < rows; ++i) {
    sweep(columns, [&](auto at) HWY_ATTR { at.store(splat(0), matrix.row(i)); });
  }
}

void attend_tile(Head head, Tile tile, Input q, Input k, Input v, Output out, Output statistics) {
  thread_local Workspace space;
  const Output q_columns = space.matrix(head.size + head.past + head.queries, kTile);
  const auto scores_of = [&](Block b) {
    return q_columns.from(head.size + b.key - tile.first_key);
  };
  const float scale = 1 / std::sqrt(static_cast<float>(head.size));
  transpose_tile(head, tile, q, q_columns);

  PerQuery tops, totals{};
  tops.fill(-INFINITY);
  for_each_block(tile, [&](Block block) HWY_ATTR {
    const Output scores = scores_of(block);
    multiply_block(head, tile, block, k, q_columns, scores);
    mask_block(head, tile, block, scores);
    for (int64_t j = block.query; j < tile.padded; j += kLanes) {
      Vector top = load(&tops[j]);
      for (int64_t i = 0; i < block.keys; ++i) top = hn::Max(top, load(scores.row(i) + j));
      store(top, &tops[j]);
    }
  });

  clear(tile.count, head.size, out);
  for_each_block(tile, [&](Block block) HWY_ATTR {
    const Output weights = scores_of(block);
    for (int64_t j = block.query; j < tile.padded; j += kLanes) {
      const Vector top = load(&tops[j]);
      Vector total = load(&totals[j]);
      for (int64_t i = 0; i < block.keys; ++i) {
        Vector weight = exponential(load(weights.row(i) + j) - top, scale);
        total += weight;
        if (head.dropout > 0) weight *= dropout_factor(head, tile.position + j, block.key + i);
        store(weight, weights.row(i) + j);
      }
      store(total, &totals[j]);
    }
    matmul_in_cache({tile.count - block.query, head.size, block.keys},
                    Input(weights).transposed().from(block.query), v.from(block.key),
                    out.from(block.query), Write::add);
  });

  // The softmax's division comes last, when there are D numbers a query to divide instead of S.
  for (int64_t j = 0; j < tile.count; ++j) {
    const float share = 1 / totals[j];
    float* row = out.row(j);
    sweep(head.size, [&](auto at) HWY_ATTR { at.store(at.load(row) * splat(share), row); });
    statistics.row(j)[0] = tops[j];
    statistics.row(j)[1] = share;
  }
}

void attend(Head head, Input q, Input k, Input v, Output out, Output statistics) {
  for (int64_t i = 0; i < head.queries; i += kTile) {
    attend_tile(head, Tile(head, i), q.from(i), k, v, out.from(i), statistics.from(i));
  }
}

// With P the weights:  dP = dout vᵀ,  dS = P ∘ (dP - Σ P ∘ dP) / √D,
//                      dv = Pᵀ dout,  dk = dSᵀ q,  dq = dS k.
// The sum over keys, Σ P ∘ dP, equals dout · out, which needs no loop over the keys.
void attend_tile_backward(Head head, Tile tile, Input q, Input k, Input v, Input out,
                          Input statistics, Input dout, Output dq, Output dk, Output dv) {
  thread_local Workspace space, row_space;
  const Output weights = space.matrix(2 * kTile + 2 * head.size, kTile);
  const Output dscores = weights.from(kTile);
  const Output q_columns = dscores.from(kTile), dout_columns = q_columns.from(head.size);
  const Output dout_rows = row_space.matrix(kTile, head.size);
  const float scale = 1 / std::sqrt(static_cast<float>(head.size));
  copy(tile.count, head.size, dout.data, dout.row_step, dout_rows.data, head.size);
  transpose_tile(head, tile, q, q_columns);
  transpose_tile(head, tile, dout_rows, dout_columns);

  PerQuery tops{}, shares{}, means{};
  for (int64_t j = 0; j < tile.count; ++j) {
    Vector sum = splat(0);
    sweep(head.size, [&](auto at) HWY_ATTR {
      sum = hn::MulAdd(at.load(dout_rows.row(j)), at.load(out.row(j)), sum);
    });
    means[j] = sum_of(sum);
    tops[j] = statistics.row(j)[0];
    shares[j] = statistics.row(j)[1];
  }

  for_each_block(tile, [&](Block block) HWY_ATTR {
    multiply_block(head, tile, block, k, q_columns, weights);
    mask_block(head, tile, block, weights);
    multiply_block(head, tile, block, v, dout_columns, dscores);
    for (int64_t j = block.query; j < tile.padded; j += kLanes) {
      const Vector top = load(&tops[j]), share = load(&shares[j]), mean = load(&means[j]);
      for (int64_t i = 0; i < block.keys; ++i) {
        const Vector weight = exponential(load(weights.row(i) + j) - top, scale) * share;
        const Vector kept =
            head.dropout > 0 ? dropout_factor(head, tile.position + j, block.key + i) : splat(1);
        float* dscore = dscores.row(i) + j;
        store(weight * splat(scale) * hn::MulSub(load(dscore), kept, mean), dscore);
        store(weight * kept, weights.row(i) + j);
      }
    }
    const int64_t j = block.query, queries = tile.count - j;
    matmul_in_cache({block.keys, head.size, queries}, weights.from(0, j), dout_rows.from(j),
                    dv.from(block.key), Write::add);
    matmul_in_cache({block.keys, head.size, queries}, dscores.from(0, j), q.from(j),
                    dk.from(block.key), Write::add);
    matmul_in_cache({queries, head.size, block.keys}, Input(dscores).transposed().from(j),
                    k.from(block.key), dq.from(j),
                    block.key == tile.first_key ? Write::assign : Write::add);
  });
}

void attend_backward(Head head, Input q, Input k, Input v, Input out, Input statistics, Input dout,
                     Output dq, Output dk, Output dv) {
  clear(head.past + head.queries, head.size, dk);
  clear(head.past + head.queries, head.size, dv);
  for (int64_t i = 0; i < head.queries; i += kTile) {
    attend_tile_backward(head, Tile(head, i), q.from(i), k, v, out.from(i), statistics.from(i),
                         dout.from(i), dq.from(i), dk, dv);
  }
}

}  // namespace intibah::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace intibah::kernels {

INTIBAH_KERNEL(attend);
INTIBAH_KERNEL(attend_backward);

}  // namespace intibah::kernels
#endif
