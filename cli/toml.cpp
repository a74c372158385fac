#include <toml++/toml.h>

#include <sstream>

#include "cli/options.h"

namespace intibah {
namespace {

std::string as_text(const toml::node& value, std::string_view key) {
  if (value.is_string()) return value.ref<std::string>();
  if (value.is_integer()) return std::to_string(value.ref<int64_t>());
  if (value.is_floating_point()) return std::format("{}", value.ref<double>());
  if (value.is_boolean()) return value.ref<bool>() ? "true" : "false";
  throw UsageError("{} takes one plain value, as in key = 1.", key);
}

std::string in_quotes(const std::string& text) {
  std::ostringstream out;
  out << toml::toml_formatter(toml::value(text), toml::format_flags::allow_unicode_strings);
  return out.str();
}

}  // namespace

Given parse_toml(std::string_view content, const Options& options, const std::string& source) try {
  Given given;
  for (const auto& [key, value] : toml::parse(content)) {
    std::string name(key.str());
    std::ranges::replace(name, '_', '-');
    const auto option = std::ranges::find(options, name, &Option::name);
    if (option == options.end()) {
      throw UsageError("'{}' is not a setting. The keys are the flags of `intibah train --help`.",
                       key.str());
    }
    if (given.contains(name)) throw UsageError("{} is set twice.", name);
    Strings& values = given[name];
    if (value.is_array() && option->kind == Option::Kind::list) {
      for (const toml::node& item : *value.as_array()) values.push_back(as_text(item, name));
    } else {
      values.push_back(as_text(value, name));
    }
    option->set(values);
  }
  return given;
} catch (const toml::parse_error& error) {
  throw UsageError("{}, line {}: {}. It must be TOML, saved as UTF-8.", source,
                   error.source().begin.line, error.description());
} catch (const UsageError& error) {
  throw UsageError("{}: {}", source, error.what());
}

std::string to_toml(const Options& options) {
  std::string out;
  for (const Option& option : options) {
    const bool many = option.kind == Option::Kind::list;
    std::string values;
    for (const std::string& value : option.get()) {
      values += values.empty() ? "" : ", ";
      values += many || option.kind == Option::Kind::text ? in_quotes(value) : value;
    }
    if (!values.empty()) out += option.name + " = " + (many ? '[' + values + ']' : values) + '\n';
  }
  return out;
}

}  // namespace intibah
