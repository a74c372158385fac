#pragma once

#include <algorithm>
#include <chrono>
#include <ctime>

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

}  // namespace intibah
