#pragma once

#include "model/fast/kernels/matrix.h"

namespace intibah::kernels {

struct ProductShape {
  int64_t rows;
  int64_t columns;
  int64_t depth;  // At least 1.
};

enum class Write : uint8_t { assign, add };

// c[rows, columns] = or += a[rows, depth] · b[depth, columns], in blocks that fit the caches.
void multiply(ProductShape shape, Input a, Input b, Output c, Write write = Write::assign);

// The same for operands that are in cache already. The rows of b must be contiguous.
void multiply_in_cache(ProductShape shape, Input a, Input b, Output c, Write write);

// c[size, size] = a[size, depth] · aᵀ, computing only one triangle's blocks.
void multiply_by_transpose(int64_t size, int64_t depth, Input a, Output c);

}  // namespace intibah::kernels
