#pragma once

#include <span>
#include <vector>

#include "inspect/bilingual.h"

// Whether two groups of runs differ by more than their seeds would explain.
namespace intibah {

struct Spread {
  double count = 0;
  double mean = 0;
  double deviation = 0;  // The sample's, which is NaN for one run.
};

Spread spread_of(std::span<const double> values);

// The two-sided p-value of Welch's t-test, or NaN if either group has only one run. A deviation
// below `resolution` counts as that much, since scores that tie by chance prove no steadiness.
double welch_p_value(Spread first, Spread second, double resolution);

// A setting, with its runs' scores.
struct Contender {
  std::string label;
  Spread spread;
};

// Between the setting with the best mean and another.
struct Gap {
  std::string ahead, behind;
  double size, p_value;

  bool is_clear() const { return p_value < 0.05; }
};

// A setting is best only if it clearly beats every other. So this is its gap to the nearest one
// that it does not clearly beat, or else to the runner-up. Scores are printed to `decimals` places.
Gap deciding_gap(std::vector<Contender> contenders, bool higher_is_better, int decimals);
Bilingual verdict_on(const Gap& gap, int decimals);

}  // namespace intibah
