#include "base/table.h"

#include <algorithm>

#include "base/terminal.h"

namespace intibah {

std::string aligned_text(const Table& table) {
  const auto width_of = [](const std::string& cell) {
    return std::ranges::count_if(printable(cell), [](char byte) { return (byte & 0xC0) != 0x80; });
  };
  std::vector<int64_t> widths(table.at(0).size());
  for (const auto& row : table) {
    for (size_t i = 0; i < row.size(); ++i) widths.at(i) = std::max(widths.at(i), width_of(row[i]));
  }
  std::string text;
  for (const auto& row : table) {
    for (size_t i = 0; i < row.size(); ++i) {
      const std::string padding(widths[i] - width_of(row[i]), ' ');
      text += i == 0 ? row[i] + padding : "  " + padding + row[i];
    }
    text += '\n';
  }
  return text;
}

std::string csv_text(const Table& table) {
  std::string text;
  for (const auto& row : table) {
    for (const std::string& cell : row) {
      std::string safe = cell.find_first_of("=+-@\t\r") == 0 ? "'" : "";
      for (const char byte : cell) safe.append(byte == '"' ? 2 : 1, byte);
      text += cell.find_first_of(",\"\r\n") == std::string::npos ? safe : '"' + safe + '"';
      text += &cell == &row.back() ? '\n' : ',';
    }
  }
  return text;
}

}  // namespace intibah
