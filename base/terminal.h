#pragma once

#include <format>
#include <string>
#include <string_view>
#include <vector>

#include "base/stopwatch.h"

// What the user reads: results on standard output, and everything else on standard error.
namespace intibah {

// Spells out the control characters that a terminal would obey, as in \u001b. Line breaks and tabs
// stay. JSON spells them in the same way, so JSON keeps its meaning.
std::string printable(std::string_view text);

// These two make the text printable. print() throws UserError if it cannot write, unless the cause
// is that a pipe's reader has left.
void print(std::string_view text);
void note_line(std::string_view text);

template <typename... Args>
void note(std::format_string<Args...> format, Args&&... args) {
  note_line(std::format(format, std::forward<Args>(args)...));
}

template <typename... Args>
void warn(std::format_string<Args...> format, Args&&... args) {
  note_line("warning: " + std::format(format, std::forward<Args>(args)...));
}

// "42s", "3m 07s" or "2h 05m".
std::string duration_text(double seconds);

// A bar on a terminal, and elsewhere a plain line every few seconds.
class ProgressBar {
 public:
  ~ProgressBar();
  void show(double fraction, std::string_view status);

 private:
  Stopwatch since_shown_;
};

// A bar for a function that reports the share of its work that is done.
inline auto progress_bar(std::string status) {
  return [bar = ProgressBar(), status = std::move(status)](double share) mutable {
    bar.show(share, status);
  };
}

// Rows of cells. The first row is the header.
using Table = std::vector<std::vector<std::string>>;

// In columns for a terminal: the first set left, and the others right.
std::string aligned_text(const Table& table);

// A cell that a spreadsheet would run as a formula gets an apostrophe before it.
std::string csv_text(const Table& table);

}  // namespace intibah
