#include "base/terminal.h"

#include <unistd.h>

#include <cmath>
#include <iostream>

#include "base/error.h"

namespace intibah {
namespace {

bool shows_bars() { return isatty(STDERR_FILENO) != 0; }

// A sign before digits and their separators, in any locale, is a number and no formula.
bool is_numeral(const std::string& text) {
  const size_t after_digits = text.find_first_not_of("0123456789., %٠١٢٣٤٥٦٧٨٩٫٬", 1);
  if (after_digits == std::string::npos)
    return text.size() > 1 && (text[0] == '-' || text[0] == '+');
  char* end = nullptr;  // It may have an exponent.
  return std::isfinite(std::strtod(text.c_str(), &end)) && end == text.c_str() + text.size();
}

}  // namespace

std::string printable(std::string_view text) {
  std::string shown;
  for (size_t at = 0; at < text.size(); ++at) {
    // In UTF-8, the controls U+0080 to U+009F are the byte C2 and then their own number.
    const bool high = text[at] == '\xC2' && at + 1 < text.size() && (text[at + 1] & 0xE0) == 0x80;
    const auto byte = static_cast<unsigned char>(text[high ? ++at : at]);
    if (high || byte == 0x7F || (byte < ' ' && byte != '\n' && byte != '\t')) {
      shown += std::format("\\u{:04x}", byte);
    } else {
      shown += text[at];
    }
  }
  return shown;
}

void print(std::string_view text) {
  if (!(std::cout << printable(text) << std::flush) && errno != EPIPE) {
    throw UserError("cannot write to standard output.");
  }
  std::cout.clear();
}

void note_line(std::string_view text) {
  std::cerr << (shows_bars() ? "\x1b[K" : "") + printable(text) + '\n';  // It erases any bar.
}

std::string some_of(const std::vector<std::string>& names, size_t count) {
  const size_t shown = std::min<size_t>(names.size(), 8);
  std::string list;
  for (size_t n = 0; n < shown; ++n) list += (n > 0 ? ", " : "") + names[n];
  return shown == count ? list : std::format("{} and {} more", list, count - shown);
}

std::string duration_text(double seconds) {
  const int64_t whole = std::llround(seconds);
  if (whole < 60) return std::format("{}s", whole);
  if (whole < 3600) return std::format("{}m {:02}s", whole / 60, whole % 60);
  return std::format("{}h {:02}m", whole / 3600, whole / 60 % 60);
}

ProgressBar::~ProgressBar() {
  if (shows_bars()) std::cerr << "\x1b[K";
}

void ProgressBar::show(double fraction, std::string_view status) {
  if (since_shown_.seconds() < (shows_bars() ? 0.1 : 5)) return;
  since_shown_ = Stopwatch();
  if (!shows_bars()) return note("{:3.0f}%  {}", 100 * fraction, status);
  std::string bar;
  for (int cell = 0; cell < 16; ++cell) bar += cell < 16 * fraction ? "█" : "░";
  // With wrapping off, so that a narrow terminal keeps to one line.
  std::cerr << std::format("\x1b[?7l{} {:3.0f}%  {}\x1b[K\x1b[?7h\r", bar, 100 * fraction, status);
}

std::string aligned_text(const Table& table) {
  const auto width_of = [](const std::string& cell) -> int64_t {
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
      const bool is_formula = cell.find_first_of("=+-@\t\r") == 0 && !is_numeral(cell);
      std::string safe = is_formula ? "'" : "";
      for (const char byte : cell) safe.append(byte == '"' ? 2 : 1, byte);
      text += cell.find_first_of(",;\t\"\r\n") == std::string::npos ? safe : '"' + safe + '"';
      text += &cell == &row.back() ? '\n' : ',';
    }
  }
  const bool is_ascii = std::ranges::all_of(text, [](char byte) { return (byte & 0x80) == 0; });
  return is_ascii ? text : "\uFEFF" + text;
}

}  // namespace intibah
