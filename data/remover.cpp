#include "data/remover.h"

#include <re2/re2.h>

#include "base/error.h"
#include "base/stopwatch.h"
#include "tokenizer/utf8.h"

namespace intibah {
namespace {

// One search takes linear time, but with a pattern such as a*b|a each may read the whole line.
constexpr double kMostSecondsForALine = 10;

std::string without_matches(std::string_view line, const RE2& pattern) {
  const Stopwatch watch;
  std::string kept;
  size_t done = 0;
  for (std::string_view match;
       done < line.size() && pattern.Match(line, done, line.size(), RE2::UNANCHORED, &match, 1);) {
    size_t begin = match.data() - line.data();
    if (match.empty() && begin < line.size()) next_character(line, begin);
    kept.append(line.substr(done, begin - done));
    done = begin + match.size();
    if (line.size() > 4096 && watch.working_seconds() > kMostSecondsForALine) {
      throw UsageError("--remove '{}' takes over {} seconds on one line. Make it simpler.",
                       pattern.pattern(), kMostSecondsForALine);
    }
  }
  return kept.append(line.substr(done));
}

}  // namespace

Remover::Remover(const std::vector<std::string>& patterns) {
  for (const std::string& text : patterns) {
    const RE2& pattern = *patterns_.emplace_back(std::make_shared<RE2>(text, RE2::Quiet));
    if (!pattern.ok()) {
      throw UsageError("--remove takes a regular expression in RE2's syntax, not '{}': {}.", text,
                       pattern.error());
    }
    // It matches one byte, and so could leave half of a letter.
    if (text.find("\\C") != std::string::npos) throw UsageError("--remove does not take \\C.");
  }
}

std::string Remover::clean(std::string_view line) const {
  std::string text(line);
  for (const auto& pattern : patterns_) text = without_matches(text, *pattern);
  return text;
}

}  // namespace intibah
