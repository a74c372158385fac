#pragma once

#include <memory>
#include <string>
#include <vector>

namespace re2 {
class RE2;
}

namespace intibah {

// Deletes the matches of the user's regular expressions.
class Remover {
 public:
  // Throws UsageError for a pattern that RE2 does not take.
  explicit Remover(const std::vector<std::string>& patterns);

  bool is_idle() const { return patterns_.empty(); }
  std::string clean(std::string_view line) const;

 private:
  std::vector<std::shared_ptr<const re2::RE2>> patterns_;
};

}  // namespace intibah
