#pragma once

#include <absl/strings/escaping.h>

#include <string>
#include <string_view>

namespace intibah {

inline constexpr double kMaxPageMegabytes = 64;

// One offline file, from inspect/pages/NAME.html, NAME.css and NAME.js with all that they import.
// The script reads `json` with pageData(). No text in it can end its element.
std::string assemble_page(std::string_view name, std::string_view json);

// Numbers as the pages' scripts unpack them: their bytes, in base 64.
std::string packed(const auto& numbers) {
  return absl::Base64Escape(
      {reinterpret_cast<const char*>(std::data(numbers)), std::size(numbers) * sizeof(numbers[0])});
}

// As the content of an element in an SVG file, which may hold no control characters.
std::string escape_xml(std::string_view text);

}  // namespace intibah
