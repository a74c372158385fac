#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <vector>

// How long a run is, and what happens at which step.
namespace intibah {

// A run's length changed once it had taken `at` steps, because the user extended it or the clock
// corrected it. Until then its length was as given here.
struct Resizing {
  int64_t at, steps;
  double minutes;

  bool operator==(const Resizing&) const = default;
};

struct Schedule {
  int64_t steps = 0;  // With 0, `minutes` and `max_epochs` decide it early in the run.
  double minutes = 0;
  double max_epochs = 0;   // 0 for no limit.
  int64_t eval_every = 0;  // These two follow from `steps` if they are 0.
  int64_t checkpoint_every = 0;
  int64_t keep_checkpoints = 3;
  int64_t snapshot_ratio = 4;
  std::vector<Resizing> resizings;

  // The schedule that is in force for `step`, from 0. A replay thus repeats a resized run too.
  Schedule in_force(int64_t step) const {
    Schedule then = *this;
    const auto next = std::ranges::find_if(resizings, [&](auto one) { return step < one.at; });
    if (next != resizings.end()) {
      then.steps = next->steps;
      then.minutes = next->minutes;
    }
    return then;
  }
};

inline constexpr int64_t kWarmUpSteps = 10;
inline constexpr double kDecayFraction = 0.7;

// The learning rate at `step`, from 0, as a fraction of its peak: a warm-up, a plateau, and a
// straight decay. Until the decay, `steps` makes no difference, and may be 0 for "not yet known".
inline double lr_scale(int64_t step, int64_t steps) {
  const double warm = std::min(1.0, (step + 1.0) / kWarmUpSteps);
  return warm * (steps == 0 ? 1 : std::min(1.0, (steps - step) / (kDecayFraction * steps)));
}

// Sizes a run that should last `budget` seconds and at most `most` steps, from its first `done`
// steps. Gives 0 while it is better to go on timing. The answer comes before the decay would have
// begun, so a run that knows it from the start takes the very same steps.
inline int64_t steps_for_time(double budget, int64_t most, int64_t done, double seconds) {
  constexpr double kTimedFraction = 0.8 * (1 - kDecayFraction), kLongestTiming = 60;
  constexpr double kOverhead = 1.04;  // Validation and checkpoints.
  if (seconds < std::min(kTimedFraction * budget, kLongestTiming) && done < kTimedFraction * most)
    return 0;
  const double fitting = done * (1 + (budget - seconds) / (seconds * kOverhead));
  const double fewest = std::floor((done - 1) / (1 - kDecayFraction)) + 1;
  return static_cast<int64_t>(std::max(fewest, std::min<double>(fitting, most)));
}

// A machine's speed drifts, so a timed run looks at the clock again, twice.
inline bool correction_is_due(int64_t steps, int64_t done) {
  return done == steps * 2 / 3 || done == steps * 9 / 10;
}

// The length that would end the run on time, or `steps` if that is within 2% of it.
inline int64_t corrected_steps(int64_t steps, double budget, int64_t most, int64_t done,
                               double seconds) {
  const double fitting = std::max(done + 1.0, std::min<double>(done * budget / seconds, most));
  return std::abs(fitting / steps - 1) < 0.02 ? steps : static_cast<int64_t>(fitting);
}

// A tenth of the run, but at least `shortest` steps.
inline int64_t default_interval(int64_t steps, int64_t shortest) {
  return std::max((steps + 9) / 10, shortest);
}

// Whether to validate once `done` steps are taken. A timed run does not know its length at first,
// so until its decay it validates after 1, 2, 4, 8... times `shortest` steps. A replay of its
// config does likewise, and so keeps the same best model.
inline bool validation_is_due(const Schedule& schedule, int64_t done, int64_t shortest) {
  if (done == schedule.steps) return true;
  if (schedule.eval_every > 0) return done % schedule.eval_every == 0;
  const bool before_decay = schedule.steps == 0 || done < (1 - kDecayFraction) * schedule.steps;
  if (schedule.minutes > 0 && before_decay) {
    return done % shortest == 0 && std::has_single_bit<uint64_t>(done / shortest);
  }
  return done % default_interval(schedule.steps, shortest) == 0;
}

inline bool checkpoint_is_due(const Schedule& schedule, int64_t done, int64_t shortest) {
  if (done == schedule.steps) return true;
  if (schedule.checkpoint_every > 0) return done % schedule.checkpoint_every == 0;
  return schedule.steps > 0 &&
         done % std::min<int64_t>(default_interval(schedule.steps, shortest), 1000) == 0;
}

// Heads form early, so snapshots are spaced logarithmically: at the powers of a ratio.
inline bool snapshot_is_due(const Schedule& schedule, int64_t done) {
  int64_t power = schedule.snapshot_ratio;
  while (power > 1 && power < done) power *= schedule.snapshot_ratio;
  return power > 1 && power == done && done != schedule.steps;
}

}  // namespace intibah
