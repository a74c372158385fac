#pragma once

#include "experiment/settings.h"

// Settings as TOML, whose keys are the flags' names.
namespace intibah {

// A user's file has only choices. A run's also has, under [planned], all that nobody chose.
struct Config {
  Choices chosen, planned;
  PlanRecord plan;
};

// These throw UsageError, naming `source`, for bad syntax, an unknown key or a wrong value.
Config parse_config(std::string_view toml, const std::string& source);
Config read_config(const fs::path& path);

std::string config_text(Settings settings);

// The settings as a run recorded them: both parts, with nothing left to plan.
Settings settings_of(const Config& config);

// Those that a run, a checkpoint or a run's model was trained with, if they are beside it.
std::optional<Settings> recorded_settings(const fs::path& path);

}  // namespace intibah
