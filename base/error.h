#pragma once

#include <format>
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

}  // namespace intibah
