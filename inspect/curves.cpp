
#include <cmath>

#include "base/json.h"
#include "inspect/page.h"

namespace intibah {
namespace {

constexpr int kLeft = 64, kRight = 620, kTop = 14, kBottom = 330, kLegendRow = 20;

// Maps values to pixels, between round numbers that enclose them.
struct Axis {
  double first, gap;
  int gaps, from, to;

  Axis(double low, double high, int from, int to) : from(from), to(to) {
    const double rough = std::max(high - low, 1e-3) / 7;
    const double power = std::pow(10, std::floor(std::log10(rough)));
    gap = power * (rough <= power ? 1 : rough <= 2 * power ? 2 : rough <= 5 * power ? 5 : 10);
    first = gap * std::floor(low / gap);
    gaps = std::max(1, static_cast<int>(std::ceil((high - first) / gap)));
  }
  double tick(int index) const { return first + index * gap; }
  double operator()(double value) const {
    return from + (to - from) * (value - first) / (gaps * gap);
  }
};

// Okabe and Ito's colours, which most colour-blind readers can tell apart.
std::string line_style(size_t group) {
  constexpr std::array kColours{"#0072b2", "#d55e00", "#009e73", "#cc79a7",
                                "#000000", "#e69f00", "#56b4e9"};
  constexpr std::array kDashes{"none", "7 3", "2 3", "9 3 2 3"};
  return std::format(R"(fill="none" stroke="{}" stroke-width="1.6" stroke-dasharray="{}")",
                     kColours[group % kColours.size()], kDashes[group % kDashes.size()]);
}

std::string axes_svg(const Axis& x, const Axis& y) {
  std::string svg;
  for (int i = 0; i <= y.gaps; ++i) {
    svg += std::format(
        R"(<path d="M{0} {1:.1f}H{2}" stroke="#ddd"/><text x="{3}" y="{1:.1f}" dy="4" text-anchor="end">{4:.{5}f}</text>)"
        "\n",
        kLeft, y(y.tick(i)), kRight, kLeft - 8, y.tick(i),
        std::max(0, static_cast<int>(std::ceil(-std::log10(y.gap) - 1e-9))));
  }
  for (int i = 0; i <= x.gaps; ++i) {
    svg += std::format(
        R"(<path d="M{0:.1f} {1}v5" stroke="#000"/><text x="{0:.1f}" y="{2}" text-anchor="middle">{3:g}</text>)"
        "\n",
        x(x.tick(i)), kBottom, kBottom + 20, x.tick(i));
  }
  return svg + std::format(R"svg(<path d="M{} {}V{}H{}" fill="none" stroke="#000"/>
<text x="{}" y="{}" text-anchor="middle">Training tokens (millions)</text>
<text transform="translate(16 {}) rotate(-90)" text-anchor="middle">Validation bits per byte</text>
)svg",
                           kLeft, kTop, kBottom, kRight, (kLeft + kRight) / 2, kBottom + 40,
                           (kTop + kBottom) / 2);
}

}  // namespace

std::string curves_svg(const Curves& curves) {
  double tokens = 0, low = INFINITY, high = 0;
  for (const Curve& curve : curves.curves) {
    for (const auto& [seen, bits] : curve.points) {
      tokens = std::max(tokens, seen);
      low = std::min(low, bits);
      high = std::max(high, bits);
    }
  }
  const Axis x(0, tokens, kLeft, kRight), y(std::min(low, high), high, kBottom, kTop);
  std::string svg = axes_svg(x, y);
  for (const auto& [group, points] : curves.curves) {
    if (points.empty()) continue;
    svg += std::format("<polyline {} points=\"", line_style(group));
    for (const auto& [seen, bits] : points) svg += std::format("{:.1f},{:.1f} ", x(seen), y(bits));
    // A ring marks the end, and shows a run that has only one point.
    svg += std::format(
        "\"/><circle {} style=\"stroke-dasharray:none\" cx=\"{:.1f}\" cy=\"{:.1f}\" r=\"2.5\"/>\n",
        line_style(group), x(points.back().first), y(points.back().second));
  }
  int bottom = kBottom + 48;
  size_t width = kRight + 20;
  for (size_t group = 0; const std::string& label : curves.groups) {
    bottom += kLegendRow;
    svg +=
        std::format(R"(<path d="M{} {}h32" {}/><text x="{}" y="{}">{}</text>)"
                    "\n",
                    kLeft, bottom - 4, line_style(group++), kLeft + 40, bottom, escape_xml(label));
    width = std::max(width, kLeft + 40 + 7 * label.size());
  }
  return std::format(
      R"(<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {0} {1}" width="{0}" height="{1}" font-family="Helvetica, Arial, sans-serif" font-size="13">
<rect width="100%" height="100%" fill="#fff"/>
{2}</svg>
)",
      width, bottom + 12, svg);
}

std::string comparison_page(const Curves& curves, const Table& runs, const Table& groups,
                            const std::vector<std::string>& warnings) {
  return assemble_page("compare", json_line({{"figure", curves_svg(curves)},
                                             {"runs", runs},
                                             {"groups", groups},
                                             {"warnings", warnings}}));
}

}  // namespace intibah
