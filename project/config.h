#pragma once

#include "project/settings.h"

// Settings on disk, as TOML whose keys are the flags' names.
namespace intibah {

// The first line of a config that a run wrote.
inline constexpr std::string_view kConfigHeading = "# The settings of an Intibah run.";

// What a file says. A value that a run derived, and that nobody has edited since, is left open, so
// that it follows a new width or optimiser. Throws UsageError, naming `source`, for bad syntax, an
// unknown key or a wrong value.
Choices parse_config(std::string_view toml, const std::string& source);
Choices read_config(const fs::path& path);

std::string config_text(const Settings& settings);

// Each setting's value, by name, as it would be typed. It is for messages and tables.
std::map<std::string, std::string> settings_as_text(const Settings& settings);

}  // namespace intibah
