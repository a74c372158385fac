#include "cli/options.h"

#include <charconv>

namespace intibah {
namespace {

template <typename Number>
Option bounded(const std::string& name, Number& value, Number least, Number most,
               std::string help) {
  constexpr bool kWhole = std::is_integral_v<Number>;
  const auto set = [=, &value](const Strings& given) {
    const char* end = given[0].data() + given[0].size();
    Number parsed = 0;
    const auto [stop, error] = std::from_chars(given[0].data(), end, parsed);
    if (error != std::errc() || stop != end || !(parsed >= least && parsed <= most)) {
      throw UsageError("--{} takes a {}number from {} to {}, not '{}'.", name,
                       kWhole ? "whole " : "", least, most, given[0]);
    }
    value = parsed;
  };
  const auto get = [&value] { return Strings{std::format("{}", value)}; };
  return {name, std::move(help), Option::Kind::number, set, get, kWhole ? "N" : "X"};
}

}  // namespace

Option Option::positional() && {
  is_positional = true;
  return std::move(*this);
}

Option Option::required() && {
  is_required = true;
  return std::move(*this);
}

Options operator+(Options first, const Options& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Option flag(std::string name, bool& value, std::string help) {
  const auto set = [name, &value](const Strings& given) {
    if (given[0] != "true" && given[0] != "false") {
      throw UsageError("--{} is true or false, not '{}'.", name, given[0]);
    }
    value = given[0] == "true";
  };
  const auto get = [&value] { return Strings{value ? "true" : "false"}; };
  return {std::move(name), std::move(help), Option::Kind::flag, set, get};
}

Option number(const std::string& name, int64_t& value, int64_t least, int64_t most,
              std::string help) {
  return bounded(name, value, least, most, std::move(help));
}

Option number(const std::string& name, double& value, double least, double most, std::string help) {
  return bounded(name, value, least, most, std::move(help));
}

Option text(std::string name, std::string& value, std::string shown_as, std::string help) {
  return {std::move(name),
          std::move(help),
          Option::Kind::text,
          [&value](const Strings& given) { value = given[0]; },
          [&value] { return value.empty() ? Strings{} : Strings{value}; },
          std::move(shown_as)};
}

Option list(std::string name, Strings& values, std::string shown_as, std::string help) {
  return {std::move(name),
          std::move(help),
          Option::Kind::list,
          [&values](const Strings& given) { values = given; },
          [&values] { return values; },
          std::move(shown_as)};
}

void assign(const Options& options, const Given& given) {
  for (const Option& option : options) {
    if (given.contains(option.name)) option.set(given.at(option.name));
  }
}

}  // namespace intibah
