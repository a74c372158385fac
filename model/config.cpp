#include "model/config.h"

#include "base/error.h"

namespace intibah {

int64_t ModelConfig::parameters() const {
  const int64_t gains = layers * 2 * (width + (qk_norm ? head_size() : 0)) + width;
  const int64_t embedding_rows = 2 * vocab_size + (positions == Positions::learned ? context : 0);
  return block_parameters() + gains + embedding_rows * width;
}

double ModelConfig::work_per_token() const {
  return 6.0 * static_cast<double>(block_parameters() + (vocab_size + layers * context) * width);
}

bool ModelConfig::is_standard() const {
  return positions == Positions::rotary && attention == AttentionKind::full && qk_norm;
}

void ModelConfig::check() const {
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

}  // namespace intibah
