#pragma once

#include "cli/settings.h"

// Brings a run's folder to where the loop can start: config.toml and data/ in place. Nothing that
// is there is touched until the settings and the text have passed every check.
namespace intibah {

struct RunRequest {
  std::string run;
  Given given;  // The config file and the flags.
  bool resume = false;
  bool overwrite = false;
};

// Returns the step of the checkpoint to go on from, or 0. The caller holds the folder's lock.
int64_t open_run(const RunRequest& request, int64_t ranks);

void write_config(const fs::path& run, RunSettings settings);

}  // namespace intibah
