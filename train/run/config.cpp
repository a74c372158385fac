// Settings as TOML.
#include <absl/strings/escaping.h>
#include <absl/strings/str_join.h>
#include <toml++/toml.h>

#include <sstream>

#include "base/utf8.h"
#include "train/run/settings.h"

namespace intibah {
namespace {

// TOML is UTF-8, and a file's name need not be. Such a name is written { bytes = "\\xe3.txt" }.
std::string toml_string(const std::string& text) {
  if (valid_utf8_length(text) < text.size()) {
    return "{ bytes = " + toml_string(absl::CHexEscape(text)) + " }";
  }
  std::ostringstream out;
  out << toml::toml_formatter(toml::value(text), toml::format_flags::allow_unicode_strings);
  return out.str();
}

std::string toml_list(const Strings& items) {
  return '[' +
         absl::StrJoin(
             items, ", ",
             [](std::string* out, const std::string& item) { *out += toml_string(item); }) +
         ']';
}

// A value as it would be typed after its flag.
std::string as_typed(const toml::node& node, const std::string& name) {
  if (node.is_string()) return node.ref<std::string>();
  if (node.is_integer()) return std::format("{}", node.ref<int64_t>());
  if (node.is_floating_point()) return std::format("{}", node.ref<double>());
  if (node.is_boolean()) return std::format("{}", node.ref<bool>());
  const std::string escaped = node.at_path("bytes").value_or("");
  if (std::string bytes; !escaped.empty() && absl::CUnescape(escaped, &bytes)) return bytes;
  throw UsageError("{} takes one plain value, as in key = 1.", name);
}

void add_choice(Choices& choices, std::string name, const toml::node& node) {
  std::ranges::replace(name, '_', '-');
  if (choices.contains(name)) throw UsageError("{} is set twice.", name);
  if (node.is_table() && name == "derived") {
    for (const auto& [key, entry] : *node.as_table())
      add_choice(choices, "derived." + std::string(key.str()), entry);
    return;
  }
  Strings& values = choices[name];
  if (!node.is_array()) return values.push_back(as_typed(node, name));
  for (const toml::node& item : *node.as_array()) {
    if (!item.is_table() || item.at_path("bytes")) values.push_back(as_typed(item, name));
  }
}

}  // namespace

Choices parse_config(std::string_view toml, const std::string& source) try {
  Choices choices;
  const toml::table table = toml::parse(toml);
  for (const auto& [key, node] : table) add_choice(choices, std::string(key.str()), node);
  const int64_t version = table["format-version"].value_or<int64_t>(1);
  check_format_version(version, source);
  choices.erase("format-version");
  if (version == 1)
    migrate_config(choices, toml.substr(0, 64).find(kConfigHeading) != std::string_view::npos);

  Settings settings;
  const std::vector<Setting> known = all_settings(settings);
  for (const auto& [name, values] : choices) {
    if (name.starts_with("derived.")) continue;
    const auto setting = std::ranges::find(known, name, &Setting::name);
    if (setting == known.end())
      throw UsageError("'{}' is not a setting. The keys are the flags of `intibah train --help`.",
                       name);
    if (values.size() != 1 && setting->type != Setting::Type::list)
      throw UsageError("{} takes one plain value, as in key = 1.", name);
    std::ranges::for_each(values, setting->set);
  }
  return choices;
} catch (const toml::parse_error& error) {
  throw UsageError("{}, line {}: {}. It must be TOML, saved as UTF-8.", source,
                   error.source().begin.line, error.description());
} catch (const UsageError& error) {
  throw UsageError("{}: {}", source, error.what());
}

Choices read_config(const fs::path& path) { return parse_config(read_file(path), path); }

std::string config_text(Settings settings) {
  std::string text = std::format("{} `intibah train --config` repeats it.\nformat-version = {}\n",
                                 kConfigHeading, kFormatVersion);
  for (const Setting& setting : all_settings(settings)) {
    const Strings values = setting.get();
    if (values.empty() || values == Strings{""}) continue;
    text += std::format("{} = {}\n", setting.name,
                        setting.type == Setting::Type::list   ? toml_list(values)
                        : setting.type == Setting::Type::text ? toml_string(values[0])
                                                              : values[0]);
  }
  text +=
      "# Nobody chose these. If you change only what one was derived from, it is derived again.\n";
  for (const auto& [name, values] : as_choices(settings)) {
    if (name.starts_with("derived.")) text += std::format("{} = {}\n", name, toml_list(values));
  }
  return text;
}

}  // namespace intibah
