#pragma once

#include <unistd.h>

#include <format>
#include <iostream>
#include <stdexcept>
#include <utility>

namespace intibah {

// A fault that the user can mend. The message gives the cause, the values and the next step.
class UserError : public std::runtime_error {
 public:
  template <typename... Args>
  explicit UserError(std::format_string<Args...> format, Args&&... args)
      : std::runtime_error(std::format(format, std::forward<Args>(args)...)) {}
};

// A wrong flag or setting. The program exits with status 2 instead of 1.
class UsageError : public UserError {
 public:
  using UserError::UserError;
};

// One line on standard error, which leaves standard output to results. On a terminal it takes the
// place of any progress bar.
template <typename... Args>
void note(std::format_string<Args...> format, Args&&... args) {
  const std::string erase = isatty(STDERR_FILENO) != 0 ? "\x1b[K" : "";
  std::cerr << erase + std::format(format, std::forward<Args>(args)...) + '\n';
}

template <typename... Args>
void warn(std::format_string<Args...> format, Args&&... args) {
  note("warning: {}", std::format(format, std::forward<Args>(args)...));
}

}  // namespace intibah
