#include "inspect/page.h"

#include <set>

#include "base/embedded.h"
#include "base/terminal.h"

namespace intibah {
namespace {

std::string source(const std::string& file) {
  return std::string(embedded_files().at("inspect/pages/" + file));
}

// Replaces each `import ... "./FILE";` with that file, once. Scripts then share a scope, so their
// top-level names must differ.
std::string bundle(const std::string& file, std::set<std::string>& included) {
  if (!included.insert(file).second) return "";
  const std::string code = '\n' + source(file);
  const char* keyword = file.ends_with(".css") ? "\n@import " : "\nimport ";
  std::string result;
  size_t done = 0;
  for (size_t at = 0; (at = code.find(keyword, done)) != std::string::npos;) {
    const size_t name = code.find("\"./", at) + 3, end = code.find("\";", name);
    result += code.substr(done, at - done) + bundle(code.substr(name, end - name), included);
    done = end + 2;
  }
  return result + code.substr(done);
}

}  // namespace

std::string escape_xml(std::string_view text) {
  std::string result;
  for (const char byte : printable(text)) {
    const bool special = byte == '<' || byte == '>' || byte == '&';
    result += special ? std::format("&#{};", int{byte}) : std::string(1, byte);
  }
  return result;
}

std::string assemble_page(std::string_view name, std::string_view json) {
  const std::string stem(name);
  std::string page = source("shell.html");
  const auto fill = [&](std::string_view slot, const std::string& content) {
    page.replace(page.find(slot), slot.size(), content);
  };
  std::set<std::string> included;
  fill("<!-- style -->", "<style>" + bundle(stem + ".css", included) + "</style>");
  fill("<!-- body -->", source(stem + ".html"));
  fill("<!-- script -->",
       "<script type=\"module\">" + bundle(stem + ".js", included) + "</script>");

  std::string data = R"(<script id="data" type="application/json">)";
  for (const char byte : json) {
    data += byte == '<' ? "\\u003c" : std::string_view(&byte, 1);
  }
  fill("<!-- data -->", data + "</script>");
  return page;
}

}  // namespace intibah
