#pragma once

#include "base/error.h"
#include "base/names.h"
#include "model/options.h"

namespace intibah {

enum class Positions : uint8_t { rotary, sinusoidal, learned, none };
inline Names names_of(Positions) { return {"rotary", "sinusoidal", "learned", "none"}; }

enum class AttentionKind : uint8_t { full, window, linear };
inline Names names_of(AttentionKind) { return {"full", "window", "linear"}; }

inline constexpr double kRotaryBase = 10000;
inline constexpr float kNormEpsilon = 1e-6F;

// The largest of any one size below, so that a count of weights fits in 64 bits.
inline constexpr int64_t kLargestSize = 1 << 18;

struct HeadId {
  int64_t layer = 0;
  int64_t head = 0;

  bool operator==(const HeadId&) const = default;
  std::string name() const { return std::format("{}.{}", layer, head); }
};

// Shapes in comments: B batch, T time, C width, S keys, H heads, D head size, V vocabulary.
struct ModelConfig {
  int64_t vocab_size = 4096;
  int64_t layers = 4;
  int64_t heads = 2;
  int64_t width = 128;
  int64_t feed_forward = 352;
  int64_t context = 128;
  Positions positions = Positions::rotary;
  AttentionKind attention = AttentionKind::full;
  int64_t window = 64;  // How many keys a query sees, itself included, under `window` attention.
  // RMSNorm on queries and keys, which bounds the scores. Off only for hand-computed examples.
  bool qk_norm = true;
  ModelOptions options;

  bool operator==(const ModelConfig&) const = default;

  int64_t head_size() const { return width / heads; }
  HeadId head_at(int64_t index) const { return {index / heads, index % heads}; }  // Layer by layer.
  int64_t block_parameters() const { return layers * width * (4 * width + 3 * feed_forward); }
  int64_t parameters() const {
    const int64_t gains = layers * 2 * (width + (qk_norm ? head_size() : 0)) + width;
    const int64_t embedding_rows = 2 * vocab_size + (positions == Positions::learned ? context : 0);
    return block_parameters() + gains + embedding_rows * width;
  }
  // About how many numbers the blocks' kernels keep for the backward pass.
  int64_t activations_per_token() const { return layers * (8 * width + 3 * feed_forward); }
  // The window for attention maps, where 0 means that there is none.
  int64_t shown_window() const { return attention == AttentionKind::window ? window : 0; }
  // Floating-point operations to train on one token.
  double work_per_token() const {
    return 6.0 * static_cast<double>(block_parameters() + (vocab_size + layers * context) * width);
  }
  // Throws UsageError if no model has this shape.
  void check() const {
    for (const int64_t size : {vocab_size, layers, heads, width, feed_forward, context, window}) {
      if (size < 1 || size > kLargestSize) {
        throw UsageError("a model's sizes run from 1 to {}, and one is {}.", kLargestSize, size);
      }
    }
    if (width % heads != 0) {
      throw UsageError("{} heads cannot share a width of {}. Make --width a multiple of --heads.",
                       heads, width);
    }
    if (positions == Positions::rotary && head_size() % 2 != 0) {
      throw UsageError(
          "rotary positions turn pairs of numbers, but --width {} over --heads {} gives a head {}. "
          "Make that even, or choose other --positions.",
          width, heads, head_size());
    }
  }
};

// The type that the inputs of a matmul are rounded to. Sums and weights stay float32.
// bfloat16 is the upper half of a float32: it has the same range, and two or three digits.
// int16 has whole numbers, with a scale for each row or column, and about four digits.
enum class Precision : uint8_t { float32, bfloat16, int16 };
inline Names names_of(Precision) { return {"float32", "bfloat16", "int16"}; }

}  // namespace intibah
