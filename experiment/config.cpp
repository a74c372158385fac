#include "experiment/config.h"

#include <absl/strings/escaping.h>
#include <absl/strings/str_join.h>
#include <toml++/toml.h>

#include <sstream>

#include "base/utf8.h"
#include "experiment/migrate.h"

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

Choices choices_in(const toml::table& table) {
  Settings checked;
  const std::vector<Setting> known = all_settings(checked);
  Choices choices;
  for (const auto& [key, node] : table) {
    std::string name(key.str());
    if (std::ranges::count(known, name, &Setting::name) == 0) std::ranges::replace(name, '_', '-');
    const auto setting = std::ranges::find(known, name, &Setting::name);
    if (setting == known.end())
      throw UsageError("'{}' is not a setting. The keys are the flags of `intibah train --help`.",
                       name);
    if (choices.contains(name)) throw UsageError("{} is set twice.", name);
    Strings& values = choices[name];
    if (node.is_array() && setting->type == Setting::Type::list) {
      for (const toml::node& item : *node.as_array()) values.push_back(as_typed(item, name));
    } else {
      values.push_back(as_typed(node, name));
    }
    std::ranges::for_each(values, setting->set);
  }
  return choices;
}

// Version 1 had a list of names under `derived`, and version 2 a table with those names as keys.
std::optional<Strings> derived_names(const toml::table& table) {
  if (!table.contains("derived")) return std::nullopt;
  Strings names;
  if (const toml::array* list = table["derived"].as_array()) {
    for (const toml::node& name : *list) names.emplace_back(name.value_or(""));
  } else if (const toml::table* entries = table["derived"].as_table()) {
    for (const auto& [name, entry] : *entries) names.emplace_back(name.str());
  }
  return names;
}

std::string toml_line(const Setting& setting) {
  const Strings values = setting.get();
  if (values.empty() || values == Strings{""}) return "";
  std::string value = values[0];
  if (setting.type == Setting::Type::list) value = toml_list(values);
  if (setting.type == Setting::Type::text) value = toml_string(values[0]);
  return std::format("{} = {}\n", setting.name, value);
}

}  // namespace

Config parse_config(std::string_view toml, const std::string& source) try {
  toml::table table = toml::parse(toml);
  const int64_t version = table["format-version"].value_or<int64_t>(1);
  check_format_version(version, source);
  Config config;
  if (toml::table* planned = table["planned"].as_table()) {
    config.plan = {(*planned)["work"].value_or(0.0), (*planned)["key"].value_or("")};
    for (const char* name : {"work", "key"}) planned->erase(name);
    config.planned = choices_in(*planned);
    table.erase("planned");
  }
  const std::optional<Strings> derived = derived_names(table);
  // The last three are of earlier versions.
  for (const char* name : {"format-version", "derived", "resized", "reader-version"})
    table.erase(name);
  config.chosen = choices_in(table);
  const bool is_of_a_run = toml.substr(0, 64).find(kConfigHeading) != std::string_view::npos;
  if (is_of_a_run && version < 3) migrate_config(config, version, derived);
  return config;
} catch (const toml::parse_error& error) {
  throw UsageError("{}, line {}: {}. It must be TOML, saved as UTF-8.", source,
                   error.source().begin.line, error.description());
} catch (const UsageError& error) {
  throw UsageError("{}: {}", source, error.what());
}

Config read_config(const fs::path& path) { return parse_config(read_file(path), path); }

std::string config_text(Settings settings) {
  std::string chosen, planned;
  for (const Setting& setting : all_settings(settings)) {
    // An option that was left alone stays out, so that a build without it still opens the run.
    const bool is_option =
        std::ranges::count(declared_options(), setting.name, &OptionSpec::name) > 0;
    if (is_option && !settings.model.options.unusual().contains(setting.name)) continue;
    std::string& part = settings.is_chosen(setting.name) ? chosen : planned;
    part += toml_line(setting);
  }
  return std::format(R"({} `intibah train --config` repeats it.
format-version = {}
{}
# Nobody chose the rest. --resume keeps it, and --config plans it again, so set a value above.
[planned]
{}work = {:e}
key = "{}"
)",
                     kConfigHeading, kFormatVersion, chosen, planned, settings.plan.work,
                     settings.plan.key);
}

Settings settings_of(const Config& config) {
  Settings settings{.plan = config.plan};
  for (const Setting& setting : all_settings(settings)) {
    const bool is_chosen = config.chosen.contains(setting.name);
    const Choices& part = is_chosen ? config.chosen : config.planned;
    if (part.contains(setting.name)) std::ranges::for_each(part.at(setting.name), setting.set);
    if (is_chosen) settings.sources[setting.name] = Source::file;
  }
  return settings;
}

std::optional<Settings> recorded_settings(const fs::path& path) {
  const fs::path above = real_path(path).parent_path();
  const bool is_model_of_run =
      real_path(path) == above / "model" && kind_of(above) == PathKind::run;
  const fs::path config = (is_model_of_run ? above : path) / kConfigFile;
  try {
    if (!read_file(config).starts_with(kConfigHeading)) return std::nullopt;
    return settings_of(read_config(config));
  } catch (const UserError&) {
    return std::nullopt;  // A model works without them.
  }
}

}  // namespace intibah
