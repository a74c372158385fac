#pragma once

#include <array>

namespace intibah {

// Muon's iteration, for train/optimizer.cpp and its kernel. With these three numbers as a, b and c,
// each step maps a singular value s to a s + b s³ + c s⁵ (Jordan et al., 2024).
inline constexpr std::array<float, 3> kNewtonSchulz = {3.4445F, -4.7750F, 2.0315F};
inline constexpr int kNewtonSchulzSteps = 5;

}  // namespace intibah
