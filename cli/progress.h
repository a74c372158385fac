#pragma once

#include <cmath>

#include "base/error.h"
#include "base/stopwatch.h"

namespace intibah {

// "42s", "3m 07s" or "2h 05m".
inline std::string duration_text(double seconds) {
  const int64_t whole = std::llround(seconds);
  if (whole < 60) return std::format("{}s", whole);
  if (whole < 3600) return std::format("{}m {:02}s", whole / 60, whole % 60);
  return std::format("{}h {:02}m", whole / 3600, whole / 60 % 60);
}

// On standard error: a bar on a terminal, and elsewhere a plain line every few seconds.
class ProgressBar {
 public:
  ~ProgressBar() {
    if (terminal_) std::cerr << "\x1b[K";
  }

  void show(double share, std::string_view status) {
    if (since_shown_.seconds() < (terminal_ ? 0.1 : 5)) return;
    since_shown_ = Stopwatch();
    if (!terminal_) return note("{:3.0f}%  {}", 100 * share, status);
    std::string bar;
    for (int cell = 0; cell < 16; ++cell) bar += cell < 16 * share ? "█" : "░";
    // With wrapping off, so that a narrow terminal keeps to one line.
    std::cerr << std::format("\x1b[?7l{} {:3.0f}%  {}\x1b[K\x1b[?7h\r", bar, 100 * share, status);
  }

 private:
  bool terminal_ = isatty(STDERR_FILENO) != 0;
  Stopwatch since_shown_;
};

}  // namespace intibah
