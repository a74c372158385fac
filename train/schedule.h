#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

namespace intibah {

inline constexpr int64_t kWarmUpSteps = 10;
inline constexpr double kDecayFraction = 0.7;

// The learning rate at `step`, from 0, as a share of its peak: a warm-up, a plateau, and a straight
// decay. Until the decay, `steps` makes no difference, and may be 0 for "not yet known".
inline double lr_scale(int64_t step, int64_t steps) {
  const double warm = std::min(1.0, (step + 1.0) / kWarmUpSteps);
  return warm * (steps == 0 ? 1 : std::min(1.0, (steps - step) / (kDecayFraction * steps)));
}

// Sizes a run that should last `budget` seconds and at most `most` steps, from its first `done`
// steps. Gives 0 while it is better to go on timing. The answer comes before the decay would have
// begun, so a run that knows it from the start takes the very same steps.
inline int64_t steps_for_time(double budget, int64_t most, int64_t done, double seconds) {
  constexpr double kTimingShare = 0.8 * (1 - kDecayFraction), kLongestTiming = 60;
  constexpr double kOverhead = 1.04;  // Validation and checkpoints.
  if (seconds < std::min(kTimingShare * budget, kLongestTiming) && done < kTimingShare * most)
    return 0;
  const double fitting = done * (1 + (budget - seconds) / (seconds * kOverhead));
  const double fewest = std::floor((done - 1) / (1 - kDecayFraction)) + 1;
  return static_cast<int64_t>(std::max(fewest, std::min<double>(fitting, most)));
}

}  // namespace intibah
