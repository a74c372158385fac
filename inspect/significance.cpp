#include "inspect/significance.h"

#include <algorithm>
#include <cmath>
#include <format>
#include <numbers>

namespace intibah {
namespace {

// The chance that Student's t lies beyond ±t. With t = √ν tan θ, its density is proportional to
// cos θ to the power ν − 1, which is smooth on a finite range, and so easy to integrate.
double student_tails(double t, double degrees_of_freedom) {
  const auto area_beyond = [&](double angle) {
    constexpr int kSteps = 2000;
    const double width = (std::numbers::pi / 2 - angle) / kSteps;
    double area = 0;
    for (int step = 0; step < kSteps; ++step)
      area += width * std::pow(std::cos(angle + (step + 0.5) * width), degrees_of_freedom - 1);
    return area;
  };
  return area_beyond(std::atan(std::abs(t) / std::sqrt(degrees_of_freedom))) / area_beyond(0);
}

}  // namespace

Spread spread_of(std::span<const double> values) {
  const double count = values.size();
  double mean = 0, squares = 0;
  for (const double value : values) mean += value / count;
  for (const double value : values) squares += std::pow(value - mean, 2);
  return {count, mean, std::sqrt(squares / (count - 1))};
}

double welch_p_value(Spread first, Spread second, double resolution) {
  if (first.count < 2 || second.count < 2) return NAN;
  const auto variance_of_mean = [&](Spread group) {
    return std::pow(std::max(group.deviation, resolution), 2) / group.count;
  };
  const double a = variance_of_mean(first), b = variance_of_mean(second);
  const double degrees_of_freedom =
      std::pow(a + b, 2) / (a * a / (first.count - 1) + b * b / (second.count - 1));
  return student_tails((first.mean - second.mean) / std::sqrt(a + b), degrees_of_freedom);
}

Gap deciding_gap(std::vector<Contender> contenders, bool higher_is_better, int decimals) {
  std::ranges::stable_sort(contenders, {}, [&](const Contender& one) {
    return higher_is_better ? -one.spread.mean : one.spread.mean;
  });
  const Contender& best = contenders[0];
  const auto gap_to = [&](const Contender& other) {
    return Gap{best.label, other.label, std::abs(best.spread.mean - other.spread.mean),
               welch_p_value(best.spread, other.spread, std::pow(10, -decimals))};
  };
  for (const Contender& other : std::span(contenders).subspan(1)) {
    if (!gap_to(other).is_clear()) return gap_to(other);
  }
  return gap_to(contenders[1]);
}

Bilingual verdict_on(const Gap& gap, int decimals) {
  const std::string size = std::format("{:.{}f}", gap.size, decimals);
  const std::string ahead = isolated(gap.ahead), behind = isolated(gap.behind);
  if (std::isnan(gap.p_value)) {
    return {
        std::format("\"{}\" and \"{}\" differ by {}, and one seed cannot tell that from chance. "
                    "Train each with two more seeds.",
                    gap.ahead, gap.behind, size),
        std::format("الفرق بين «{}» و«{}» هو {}، ولا تكفي بذرة واحدة لتمييزه من المصادفة. "
                    "درِّب كلًّا منهما ببذرتين أخريين.",
                    ahead, behind, size)};
  }
  const std::string p = gap.p_value < 0.001 ? "p < 0.001" : std::format("p = {:.3f}", gap.p_value);
  if (!gap.is_clear()) {
    return {std::format("no clear winner. \"{}\" and \"{}\" differ by {}, which their seeds could "
                        "explain (Welch's t-test, {}).",
                        gap.ahead, gap.behind, size, p),
            std::format("لا فائز واضح. الفرق بين «{}» و«{}» هو {}، وقد يفسّره اختلاف البذور "
                        "(اختبار ويلش، {}).",
                        ahead, behind, size, isolated(p))};
  }
  return {std::format("\"{}\" is best, by {} over \"{}\" (Welch's t-test, {}).", gap.ahead, size,
                      gap.behind, p),
          std::format("«{}» هو الأفضل، بفارق {} عن «{}» (اختبار ويلش، {}).", ahead, size, behind,
                      isolated(p))};
}

}  // namespace intibah
