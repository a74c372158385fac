#pragma once

#include <cstdint>

#include "base/names.h"

namespace intibah {

enum class Positions : uint8_t { rotary, sinusoidal, learned, none };
inline Names names_of(Positions) { return {"rotary", "sinusoidal", "learned", "none"}; }

enum class AttentionKind : uint8_t { full, window, linear };
inline Names names_of(AttentionKind) { return {"full", "window", "linear"}; }

inline constexpr double kRotaryBase = 10000;
inline constexpr float kNormEpsilon = 1e-6F;

// The largest of any one size below, so that a count of weights fits in 64 bits.
inline constexpr int64_t kLargestSize = 1 << 18;

// Shapes in comments: B batch, T time, C width, H heads, D head size, V vocabulary.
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
  bool qk_norm = true;  // Off only for the hand-computed examples.

  bool operator==(const ModelConfig&) const = default;

  int64_t head_size() const { return width / heads; }
  int64_t block_parameters() const { return layers * width * (4 * width + 3 * feed_forward); }
  int64_t parameters() const;
  // About how many numbers the blocks' kernels keep for the backward pass.
  int64_t activations_per_token() const { return layers * (8 * width + 3 * feed_forward); }
  // The window for attention maps, where 0 means that there is none.
  int64_t shown_window() const { return attention == AttentionKind::window ? window : 0; }
  // Floating-point operations to train on one token.
  double work_per_token() const;
  // Whether Qwen3ForCausalLM, in transformers and llama.cpp, computes the same function.
  bool is_standard() const;
  // Throws UsageError if no model has this shape.
  void check() const;
};

// Heads of 64 numbers, where the width allows it.
constexpr int64_t default_heads(int64_t width) { return width % 64 == 0 ? width / 64 : 1; }

// 8/3 of the width, which costs what a 4× layer without a gate does, rounded up to the multiple of
// 32 that llama.cpp's quantiser needs.
constexpr int64_t default_feed_forward(int64_t width) { return (width * 8 / 3 + 31) / 32 * 32; }

struct HeadId {
  int64_t layer = 0;
  int64_t head = 0;
};

// The type that the inputs of a matmul are rounded to. Sums and weights stay float32.
// bfloat16 is the upper half of a float32: it has the same range, and two or three digits.
enum class Precision : uint8_t { float32, bfloat16 };
inline Names names_of(Precision) { return {"float32", "bfloat16"}; }

}  // namespace intibah
