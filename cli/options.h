#pragma once

#include <algorithm>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "base/files.h"

// A setting is declared once, as an Option, and serves as flag, TOML key and help line.
namespace intibah {

using Strings = std::vector<std::string>;

// Values as text, by option name: what one source of settings has to say.
using Given = std::map<std::string, Strings>;

// Reads and writes a variable, which must outlive it.
struct Option {
  enum class Kind : uint8_t { flag, number, text, list };

  std::string name;
  std::string help;
  Kind kind;
  std::function<void(const Strings&)> set;  // Throws UsageError.
  std::function<Strings()> get;
  std::string shown_as;  // In the help: "N", "PATH", "full|window|linear".
  bool is_positional = false;
  bool is_required = false;

  Option positional() &&;
  Option required() &&;
};

using Options = std::vector<Option>;
Options operator+(Options first, const Options& second);

Option flag(std::string name, bool& value, std::string help);
Option number(const std::string& name, int64_t& value, int64_t least, int64_t most,
              std::string help);
Option number(const std::string& name, double& value, double least, double most, std::string help);
Option text(std::string name, std::string& value, std::string shown_as, std::string help);
Option list(std::string name, Strings& values, std::string shown_as, std::string help);

// `names` are in the enum's order.
template <typename Enum>
Option choice(const std::string& name, Enum& value, const auto& names, std::string help) {
  std::string all;
  for (const std::string_view one : names) all.append(all.empty() ? "" : "|").append(one);
  const auto set = [=, &value](const Strings& given) {
    const auto found = std::ranges::find(names, given[0]);
    if (found == names.end()) throw UsageError("--{} takes {}, not '{}'.", name, all, given[0]);
    value = static_cast<Enum>(found - names.begin());
  };
  const auto get = [=, &value] { return Strings{std::string(names[static_cast<int>(value)])}; };
  return {name, std::move(help), Option::Kind::text, set, get, all};
}

// Sets the variables of those options that `given` names.
void assign(const Options& options, const Given& given);

// Throws UsageError for bad syntax, an unknown key or a wrong value. `source` is for the message.
Given parse_toml(std::string_view content, const Options& options, const std::string& source);
std::string to_toml(const Options& options);

}  // namespace intibah
