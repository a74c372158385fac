#pragma once

#include <charconv>

#include "base/files.h"
#include "base/names.h"

// One setting, which serves as a flag, a key of config.toml and a line of help.
namespace intibah {

struct Setting {
  std::string name;
  std::string help;
  long double least = 0, most = 0;  // Of a number. This type holds every int64_t exactly.
  std::string shown_as;             // In the help, for text: "PATH".
};

// Turns what was typed into a typed value, once, at the edge. A list gains an item. Throws
// UsageError.
template <typename Value>
void parse_value(const Setting& setting, const std::string& text, Value& value) {
  const auto wrong = [&](const std::string& expected) {
    return UsageError("--{} takes {}, not '{}'.", setting.name, expected, text);
  };
  if constexpr (std::is_same_v<Value, std::string>) {
    value = text;
  } else if constexpr (std::is_same_v<Value, Strings>) {
    value.push_back(text);
  } else if constexpr (std::is_same_v<Value, bool>) {
    if (text != "true" && text != "false") throw wrong("true or false");
    value = text == "true";
  } else if constexpr (std::is_enum_v<Value>) {
    const std::optional<Value> named = value_named<Value>(text);
    if (!named) throw wrong(all_names<Value>());
    value = *named;
  } else {
    // CLI11's own conversion would read 010 as eight, and let nan through a range.
    const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), value);
    if (error == std::errc() && *stop == 0 && value >= setting.least && value <= setting.most)
      return;
    throw wrong(std::format("a {}number from {} to {}", std::is_integral_v<Value> ? "whole " : "",
                            static_cast<Value>(setting.least), static_cast<Value>(setting.most)));
  }
}

template <typename Value>
void parse_value(const Setting& setting, const std::string& text, std::optional<Value>& value) {
  parse_value(setting, text, value ? *value : value.emplace());
}

}  // namespace intibah
