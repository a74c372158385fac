#pragma once

#include <cstdint>

namespace intibah {

// Does nothing but independent fused multiply-adds on registers, and returns how many
// floating-point operations that was.
double multiply_add(int64_t rounds);

}  // namespace intibah
