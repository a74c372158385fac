#include <absl/strings/ascii.h>
#include <absl/strings/match.h>

#include <algorithm>

#include "data/tables.h"
#include "tokenizer/utf8.h"

namespace intibah {
namespace {

int64_t find_field(const Fields& names, const std::string& wanted, const std::string& file) {
  if (std::ranges::count(names, wanted) == 1) {
    return std::ranges::find(names, wanted) - names.begin();
  }
  const auto matches = [&](const std::string& name) { return is_same_name(name, wanted); };
  if (std::ranges::count_if(names, matches) > 1) {
    throw UserError("{} has several fields named \"{}\". Rename all but one.", file, wanted);
  }
  const auto found = std::ranges::find_if(names, matches);
  return found == names.end() ? -1 : found - names.begin();
}

}  // namespace

std::vector<int64_t> find_fields(const Fields& names, const Fields& wanted,
                                 const std::string& file) {
  std::vector<int64_t> places;
  for (const std::string& name : wanted) places.push_back(find_field(names, name, file));
  return places;
}

bool is_same_name(std::string_view first, std::string_view second) {
  return absl::EqualsIgnoreCase(absl::StripAsciiWhitespace(first),
                                absl::StripAsciiWhitespace(second));
}

Fields column_numbers(size_t count, const Fields& wanted) {
  Fields numbers;
  while (numbers.size() < count) numbers.push_back(std::to_string(numbers.size() + 1));
  const auto is_among = [&](const auto& name) { return std::ranges::count(numbers, name) > 0; };
  return std::ranges::all_of(wanted, is_among) ? numbers : Fields();
}

// Bounded, because a file with no header has whole documents for names.
std::string listed(const Fields& names, const char* between) {
  constexpr size_t kMost = 30;
  std::string list;
  for (size_t i = 0; i < std::min(names.size(), kMost); ++i) {
    const auto valid = std::string_view(names[i]).substr(0, valid_utf8_length(names[i]));
    list += std::format("{}\"{}\"", i > 0 ? between : "", utf8_prefix(valid, 60));
  }
  return names.empty() ? "none" : list + (names.size() > kMost ? " and more" : "");
}

}  // namespace intibah
