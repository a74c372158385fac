#pragma once

#include "base/terminal.h"
#include "project/model.h"
#include "train/loop.h"

// A checkpoint is a model folder with the optimiser's state, the run's settings, and a state file
// that holds the progress and every other file's checksum.
namespace intibah {

inline constexpr const char* kConfigFile = "config.toml";
inline constexpr const char* kOptimizerFile = "optimizer.safetensors";
inline constexpr const char* kStateFile = "state.json";

Strings checkpoint_files();

void write_checkpoint(const fs::path& folder, const Model& model, const NamedTensors& optimizer,
                      const Progress& progress, std::string_view config);

// Throws UserError if any file of the checkpoint is damaged.
Progress read_checkpoint(const fs::path& folder);

}  // namespace intibah
