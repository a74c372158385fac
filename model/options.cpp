#include "model/options.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"

namespace intibah {

// A line here makes a flag of `train`, a key of its config, a part of the saved model and a column
// of `compare`. docs/changing-the-model.md shows how a formula reads it.
std::vector<OptionSpec>& declared_options() {
  static std::vector<OptionSpec> options{
      // {"alibi", "Lower the scores of distant keys", "off", {"off", "on"}},
      // {"soft-cap", "The largest logit, or 0 for no limit", "0"},
  };
  return options;
}

namespace {

const OptionSpec& spec_of(const std::string& name) {
  const auto spec = std::ranges::find(declared_options(), name, &OptionSpec::name);
  if (spec != declared_options().end()) return *spec;
  throw std::logic_error("the option '" + name + "' is not declared in model/options.cpp.");
}

// In one spelling, so that 0.0 is the same value as 0.
std::string checked_value(const OptionSpec& spec, const std::string& value) {
  if (spec.choices.empty()) {
    char* end = nullptr;
    const double number = std::strtod(value.c_str(), &end);
    if (!value.empty() && *end == 0 && std::isfinite(number)) return std::format("{}", number);
    throw UsageError("--{} takes a number, not '{}'.", spec.name, value);
  }
  if (std::ranges::count(spec.choices, value) > 0) return value;
  std::string all;
  for (const std::string& choice : spec.choices) all += (all.empty() ? "" : "|") + choice;
  throw UsageError("--{} takes {}, not '{}'.", spec.name, all, value);
}

}  // namespace

const std::string& ModelOptions::text(const std::string& name) const {
  return unusual_.contains(name) ? unusual_.at(name) : spec_of(name).usual;
}

bool ModelOptions::is(const std::string& name, const std::string& choice) const {
  if (std::ranges::count(spec_of(name).choices, choice) == 0)
    throw std::logic_error("the option '" + name + "' has no choice '" + choice + "'.");
  return text(name) == choice;
}

void ModelOptions::set(const std::string& name, const std::string& value) {
  const OptionSpec& spec = spec_of(name);
  unusual_[name] = checked_value(spec, value);
  if (unusual_[name] == checked_value(spec, spec.usual)) unusual_.erase(name);
}

}  // namespace intibah
