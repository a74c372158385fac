#include "inspect/figure.h"

#include <cmath>
#include <numeric>

#include "inspect/page.h"

namespace intibah {
namespace {

constexpr int kLeft = 64, kRight = 620, kTop = 14, kBottom = 330, kLegendRow = 20, kDotsRight = 400;

// The figure runs from left to right, so an Arabic label needs a direction of its own.
std::string in_language(const Bilingual& text, Language language) {
  return language == Language::english ? text.english : "\u2067" + text.arabic + "\u2069";
}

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

std::string ring_svg(size_t group, double x, double y, double radius) {
  return std::format(
      "<circle {} style=\"stroke-dasharray:none\" cx=\"{:.1f}\" cy=\"{:.1f}\" r=\"{}\"/>\n",
      line_style(group), x, y, radius);
}

std::string ticks_svg(const Axis& x, int level) {
  std::string svg;
  for (int i = 0; i <= x.gaps; ++i) {
    svg += std::format(
        R"(<path d="M{0:.1f} {1}v5" stroke="#000"/><text x="{0:.1f}" y="{2}" text-anchor="middle">{3:g}</text>)"
        "\n",
        x(x.tick(i)), level, level + 20, x.tick(i));
  }
  return svg;
}

std::string axes_svg(const Axis& x, const Axis& y, Language language) {
  const Bilingual across{"Training tokens (millions)", "رموز التدريب (بالملايين)"};
  const Bilingual up{"Validation bits per byte", "بت لكل بايت على نص التحقق"};
  std::string svg = ticks_svg(x, kBottom);
  for (int i = 0; i <= y.gaps; ++i) {
    svg += std::format(
        R"(<path d="M{0} {1:.1f}H{2}" stroke="#ddd"/><text x="{3}" y="{1:.1f}" dy="4" text-anchor="end">{4:.{5}f}</text>)"
        "\n",
        kLeft, y(y.tick(i)), kRight, kLeft - 8, y.tick(i),
        std::max(0, static_cast<int>(std::ceil(-std::log10(y.gap) - 1e-9))));
  }
  return svg + std::format(R"svg(<path d="M{} {}V{}H{}" fill="none" stroke="#000"/>
<text x="{}" y="{}" text-anchor="middle">{}</text>
<text transform="translate(16 {}) rotate(-90)" text-anchor="middle">{}</text>
)svg",
                           kLeft, kTop, kBottom, kRight, (kLeft + kRight) / 2, kBottom + 40,
                           in_language(across, language), (kTop + kBottom) / 2,
                           in_language(up, language));
}

// Parts are drawn one under another, and it grows to hold their labels.
struct Canvas {
  std::string svg;
  int bottom = 0;
  size_t width = kRight + 20;

  void label(int left, const std::string& text) {
    svg += std::format("<text x=\"{}\" y=\"{}\">{}</text>\n", left, bottom, escape_xml(text));
    width = std::max(width, left + 7 * text.size());
  }
};

void draw_curves(Canvas& canvas, const Figure& figure, Language language) {
  double tokens = 0, low = INFINITY, high = 0;
  for (const Curve& curve : figure.curves) {
    for (const auto& [seen, bits] : curve.points) {
      tokens = std::max(tokens, seen);
      low = std::min(low, bits);
      high = std::max(high, bits);
    }
  }
  const Axis x(0, tokens, kLeft, kRight), y(std::min(low, high), high, kBottom, kTop);
  std::string& svg = canvas.svg;
  svg = axes_svg(x, y, language);
  for (const auto& [group, points] : figure.curves) {
    if (points.empty()) continue;
    svg += std::format("<polyline {} points=\"", line_style(group));
    for (const auto& [seen, bits] : points) svg += std::format("{:.1f},{:.1f} ", x(seen), y(bits));
    // A ring marks the end, and shows a run that has only one point.
    svg += "\"/>" + ring_svg(group, x(points.back().first), y(points.back().second), 2.5);
  }
  canvas.bottom = kBottom + 48;
  for (size_t group = 0; const std::string& label : figure.groups) {
    canvas.bottom += kLegendRow;
    svg +=
        std::format(R"(<path d="M{} {}h32" {}/>)", kLeft, canvas.bottom - 4, line_style(group++));
    canvas.label(kLeft + 40, label);
  }
}

// Each row has a ring for each run, and then the group's mean and label.
void draw_dots(Canvas& canvas, const DotPlot& plot, const Strings& groups, Language language) {
  double low = INFINITY, high = 0;
  for (const std::vector<double>& values : plot.values) {
    for (const double value : values) {
      low = std::min(low, value);
      high = std::max(high, value);
    }
  }
  const Axis x(std::min(low, high), high, kLeft, kDotsRight);
  canvas.bottom += 28;
  canvas.label(kLeft, in_language(plot.title, language));
  for (size_t group = 0; group < groups.size(); ++group) {
    const std::vector<double>& values = plot.values[group];
    canvas.bottom += kLegendRow + 4;
    const int level = canvas.bottom - 4;
    canvas.svg += std::format(R"(<path d="M{} {}H{}" stroke="#ddd"/>)", kLeft, level, kDotsRight);
    for (const double value : values) {
      if (std::isfinite(value)) canvas.svg += ring_svg(group, x(value), level, 4.5);
    }
    const double mean = std::reduce(values.begin(), values.end()) / values.size();
    canvas.label(kDotsRight + 16, std::format("{:.{}f}", mean, plot.decimals));
    canvas.label(kDotsRight + 70, groups[group]);
  }
  canvas.bottom += 12;
  canvas.svg +=
      std::format(R"(<path d="M{} {}H{}" stroke="#000"/>)", kLeft, canvas.bottom, kDotsRight) +
      ticks_svg(x, canvas.bottom);
  canvas.bottom += 24;
}

}  // namespace

std::string figure_svg(const Figure& figure, Language language) {
  Canvas canvas;
  if (!figure.curves.empty()) draw_curves(canvas, figure, language);
  for (const DotPlot& plot : figure.plots) draw_dots(canvas, plot, figure.groups, language);
  return std::format(
      R"(<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {0} {1}" width="{0}" height="{1}" style="direction:ltr" font-family="Helvetica, Arial, sans-serif" font-size="13">
<rect width="100%" height="100%" fill="#fff"/>
{2}</svg>
)",
      canvas.width, canvas.bottom + 12, canvas.svg);
}

}  // namespace intibah
