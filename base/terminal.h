#pragma once

#include <algorithm>
#include <chrono>
#include <ctime>
#include <format>
#include <string>
#include <string_view>
#include <vector>

// What the user reads: results on standard output, and progress and warnings on standard error.
namespace intibah {

class Stopwatch {
 public:
  double seconds() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }

  // The same for a stretch of computing, without any time that the process spent suspended. A busy
  // machine may give it only a part of a core, but a suspended process gets nothing.
  double working_seconds() const {
    constexpr double kLeastShareOfACore = 0.125;
    const double processor = static_cast<double>(std::clock() - processor_start_) / CLOCKS_PER_SEC;
    return std::min(seconds(), 0.01 + processor / kLeastShareOfACore);
  }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
  std::clock_t processor_start_ = std::clock();
};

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

// The first few of `count` names, and how many more there are.
std::string some_of(const std::vector<std::string>& names, size_t count);
inline std::string some_of(const std::vector<std::string>& names) {
  return some_of(names, names.size());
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

// A cell that a spreadsheet would run as a formula gets an apostrophe before it. Text that is not
// all ASCII starts with a byte-order mark, without which Excel does not read UTF-8.
std::string csv_text(const Table& table);

}  // namespace intibah
