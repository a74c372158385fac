#pragma once

#include <string>
#include <vector>

#include "inspect/bilingual.h"

// The figure that compares runs. The runs of a group look alike.
namespace intibah {

struct Curve {
  size_t group;
  std::vector<std::pair<double, double>> points;  // Millions of tokens, and bits per byte.
};

// One measure, with a row of dots for each group.
struct DotPlot {
  Bilingual title;
  std::vector<std::vector<double>> values;  // [group][run]
  int decimals;
};

struct Figure {
  std::vector<std::string> groups;  // Their labels. All text here is UTF-8.
  std::vector<Curve> curves;        // Of validation, overlaid.
  std::vector<DotPlot> plots;
};

// For a paper: black on white, and legible in grey.
std::string figure_svg(const Figure& figure, Language language = Language::english);

}  // namespace intibah
