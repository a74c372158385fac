#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// How the values of an enum are spelt in flags and files. Beside each such enum stands a function
// `Names names_of(Enum)`, which lists the spellings in the order of the values.
namespace intibah {

using Names = std::vector<std::string_view>;

template <typename Enum>
std::string name_of(Enum value) {
  return std::string(names_of(value)[static_cast<size_t>(value)]);
}

template <typename Enum>
std::optional<Enum> value_named(std::string_view name) {
  const Names names = names_of(Enum{});
  const auto found = std::ranges::find(names, name);
  if (found == names.end()) return std::nullopt;
  return static_cast<Enum>(found - names.begin());
}

// For messages: "full|window|linear".
template <typename Enum>
std::string all_names() {
  std::string all;
  for (const std::string_view name : names_of(Enum{})) all.append(all.empty() ? "" : "|") += name;
  return all;
}

}  // namespace intibah
