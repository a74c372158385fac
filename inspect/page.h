#pragma once

#include <string>
#include <string_view>

namespace intibah {

// One offline file, from inspect/pages/NAME.html, NAME.css and NAME.js with all that they import.
// The script reads `json` with pageData(). No text in it can end its element.
std::string assemble_page(std::string_view name, std::string_view json);

// As the content of an element in an SVG file, which may hold no control characters.
std::string escape_xml(std::string_view text);

}  // namespace intibah
