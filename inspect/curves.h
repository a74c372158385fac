#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/terminal.h"

// The validation curves of several runs, overlaid.
namespace intibah {

struct Curve {
  size_t group;                                   // The curves of a group look alike.
  std::vector<std::pair<double, double>> points;  // Millions of tokens, and bits per byte.
};

struct Curves {
  std::vector<std::string> groups;  // Their labels, as UTF-8.
  std::vector<Curve> curves;
};

// The points in the text of a metrics.jsonl.
Curve validation_curve(std::string_view metrics, size_t group);

// A figure for a paper: black on white, and legible in grey.
std::string curves_svg(const Curves& curves);

// The same figure under two tables and any warnings.
std::string comparison_page(const Curves& curves, const Table& runs, const Table& groups,
                            const std::vector<std::string>& warnings);

}  // namespace intibah
