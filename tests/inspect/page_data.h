#pragma once

#include <nlohmann/json.hpp>
#include <string>

namespace intibah {

// What a page's script will read: like a browser, this stops at the first closing tag.
inline nlohmann::json page_data(const std::string& page) {
  const size_t begin = page.find('>', page.find("<script id=\"data\"")) + 1;
  return nlohmann::json::parse(page.substr(begin, page.find("</script", begin) - begin));
}

}  // namespace intibah
