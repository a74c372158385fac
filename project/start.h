#pragma once

#include "project/run_folder.h"

// Brings a run's folder to where training can begin. Nothing that is there is touched until the
// settings and the text have passed every check.
namespace intibah {

struct RunRequest {
  std::string folder;
  Choices file, flags;  // From --config, and from the command line.
  bool resume = false;
  bool overwrite = false;
};

// Starts or resumes the run, whose lock the caller holds. Returns the step to go on from.
int64_t open_run(RunFolder& run, RunRequest request, int64_t ranks);

// Goes on from `progress`, which is that of the last checkpoint, or of a finished run without any.
void resume_run(RunFolder& run, const Choices& chosen, const Progress& progress, int64_t ranks);

// Throws UserError if this computer, or this many ranks, cannot take the run's steps.
void check_resources(const Settings& settings, const Machine& machine, int64_t ranks);

// The prepared data that the settings name, or nothing if they name text.
std::optional<DataFolder> prepared_input(const Settings& settings);

}  // namespace intibah
