#include "project/config.h"

#include <absl/strings/escaping.h>
#include <absl/strings/str_join.h>
#include <toml++/toml.h>

#include <sstream>

#include "base/utf8.h"

namespace intibah {
namespace {

template <typename Value>
std::string as_typed(const Value& value) {
  if constexpr (std::is_enum_v<Value>) {
    return name_of(value);
  } else if constexpr (std::is_same_v<Value, Strings>) {
    return absl::StrJoin(value, " ");
  } else {
    return std::format("{}", value);
  }
}

// TOML is UTF-8, and a file's name need not be. Such a name is written { bytes = "\\xe3.txt" }.
std::string toml_string(const std::string& text) {
  if (valid_utf8_length(text) < text.size()) {
    return "{ bytes = " + toml_string(absl::CHexEscape(text)) + " }";
  }
  std::ostringstream out;
  out << toml::toml_formatter(toml::value(text), toml::format_flags::allow_unicode_strings);
  return out.str();
}

template <typename Value>
std::string toml_value(const Value& value) {
  if constexpr (std::is_same_v<Value, Strings>) {
    Strings items;
    for (const std::string& item : value) items.push_back(toml_string(item));
    return '[' + absl::StrJoin(items, ", ") + ']';
  }
  return std::is_arithmetic_v<Value> ? as_typed(value) : toml_string(as_typed(value));
}

std::string node_as_typed(const toml::node& node, const std::string& name) {
  if (node.is_string()) return node.ref<std::string>();
  if (node.is_integer()) return as_typed(node.ref<int64_t>());
  if (node.is_floating_point()) return as_typed(node.ref<double>());
  if (node.is_boolean()) return as_typed(node.ref<bool>());
  const std::string escaped = node.at_path("bytes").value_or("");
  if (std::string bytes; !escaped.empty() && absl::CUnescape(escaped, &bytes)) return bytes;
  throw UsageError("{} takes one plain value, as in key = 1.", name);
}

template <typename Value>
void read_node(const Setting& setting, const toml::node& node, std::optional<Value>& value) {
  if (value) throw UsageError("{} is set twice.", setting.name);
  if (!node.is_array() || !std::is_same_v<Value, Strings>) {
    return parse_value(setting, node_as_typed(node, setting.name), value);
  }
  value.emplace();
  for (const toml::node& item : *node.as_array())
    parse_value(setting, node_as_typed(item, setting.name), value);
}

std::vector<Resizing> read_resizings(const toml::node& list) {
  std::vector<Resizing> resizings;
  const auto wrong = [] {
    return UsageError("resized takes a list of {{ at = 10, steps = 10, minutes = 0 }}.");
  };
  if (!list.is_array()) throw wrong();
  for (const toml::node& item : *list.as_array()) {
    const auto [at, steps, minutes] = resizings.emplace_back(
        item.at_path("at").value_or<int64_t>(-1), item.at_path("steps").value_or<int64_t>(-1),
        item.at_path("minutes").value_or(0.0));
    if (at < 0 || (steps != 0 && steps < at) || !(minutes >= 0)) throw wrong();
  }
  return resizings;
}

// Opens again the values named in `derived`, if they are still what follows from the others.
void forget_derived(Choices& choices, const Strings& derived) {
  const Settings recorded = complete(choices);
  for (const std::string& name : derived) {
    Choices without = choices;
    const auto forget = [&](const Setting& setting, auto& value) {
      if (setting.name == name) value.reset();
    };
    for_each_setting(forget, without);
    if (differences(complete(without), recorded).empty()) choices = without;
  }
}

}  // namespace

Choices parse_config(std::string_view toml, const std::string& source) try {
  Choices choices{.is_record = toml.substr(0, 64).find(kConfigHeading) != std::string_view::npos};
  std::optional<Strings> derived;
  for (const auto& [key, node] : toml::parse(toml)) {
    std::string name(key.str());
    std::ranges::replace(name, '_', '-');
    if (name == "reader-version") continue;
    bool known = name == "resized";
    if (known) choices.schedule.resizings = read_resizings(node);
    const auto read = [&](const Setting& setting, auto& value) {
      if (setting.name != name) return;
      read_node(setting, node, value);
      known = true;
    };
    for_each_setting(read, choices);
    read({"derived"}, derived);
    if (!known) {
      throw UsageError("'{}' is not a setting. The keys are the flags of `intibah train --help`.",
                       key.str());
    }
  }
  // A file that fixes a run's length repeats that run, also if it is older than these two settings.
  if (choices.is_record || choices.schedule.steps > 0) {
    auto& step = choices.step;
    if (!step.softmax && !step.rows)
      std::tie(step.softmax, step.rows) = std::pair(Softmax::full, Rows::plain);
  }
  // A run's record without that list may have derived any value that can be derived.
  forget_derived(choices, derived.value_or(choices.is_record ? complete({}).derived : Strings()));
  return choices;
} catch (const toml::parse_error& error) {
  throw UsageError("{}, line {}: {}. It must be TOML, saved as UTF-8.", source,
                   error.source().begin.line, error.description());
} catch (const UsageError& error) {
  throw UsageError("{}: {}", source, error.what());
}

Choices read_config(const fs::path& path) { return parse_config(read_file(path), path); }

std::string config_text(const Settings& settings) {
  std::string text = std::format("{} `intibah train --config` repeats it.\n", kConfigHeading);
  const auto write = [&](const Setting& setting, const auto& value) {
    if (!as_typed(value).empty()) text += setting.name + " = " + toml_value(value) + '\n';
  };
  for_each_setting(write, settings);
  Strings resizings;
  for (const auto [at, steps, minutes] : settings.schedule.resizings) {
    resizings.push_back(std::format("{{ at = {}, steps = {}, minutes = {} }}", at, steps, minutes));
  }
  if (!resizings.empty()) text += "resized = [" + absl::StrJoin(resizings, ", ") + "]\n";
  return text + "derived = " + toml_value(settings.derived) + '\n';
}

std::map<std::string, std::string> settings_as_text(const Settings& settings) {
  std::map<std::string, std::string> texts;
  const auto write = [&](const Setting& setting, const auto& value) {
    texts[setting.name] = as_typed(value).empty() ? "none" : as_typed(value);
  };
  for_each_setting(write, settings);
  Strings resized_at;
  for (const Resizing& one : settings.schedule.resizings)
    resized_at.push_back(std::format("at {}", one.at));
  write({"resized"}, resized_at);
  return texts;
}

}  // namespace intibah
