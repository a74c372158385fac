#pragma once

#include <string>
#include <vector>

namespace intibah {

// Rows of cells. The first row is the header.
using Table = std::vector<std::vector<std::string>>;

// In columns for a terminal: the first set left, and the others right.
std::string aligned_text(const Table& table);

// A cell that a spreadsheet would run as a formula gets an apostrophe before it.
std::string csv_text(const Table& table);

}  // namespace intibah
