#pragma once

#include <optional>

#include "model/storage.h"

// RUN/checkpoints/step-NNNNNN: a model folder, the optimiser's state, the run's settings, and
// state.json, which holds the progress below and every other file's checksum.
namespace intibah {

struct Progress {
  int64_t step = 0;         // Steps taken.
  double seconds = 0;       // Validation and checkpoints included.
  double step_seconds = 0;  // In steps alone.
  int64_t best_step = 0;    // 0 before the first validation.
  double best_loss = 0;
  uint64_t data_checksum = 0;
};

fs::path checkpoint_path(const fs::path& run, int64_t step);
std::vector<int64_t> checkpoint_steps(const fs::path& run);  // Ascending.

// The folder appears whole or not at all. It takes copies of RUN/config.toml and
// RUN/data/tokenizer.
void save_checkpoint(const fs::path& run, const SavedModel& model, const NamedTensors& optimizer,
                     const Progress& progress);

// Throws UserError if any file of the checkpoint is damaged.
Progress read_checkpoint(const fs::path& folder);

// The newest whole checkpoint, if there are any. Damaged newer ones move to RUN/damaged, with a
// warning. Throws UserError if all are damaged, or if one is from a later version of Intibah.
std::optional<Progress> latest_checkpoint(const fs::path& run);

// Copies the best checkpoint's model to RUN/model, and removes all but it and the last `kept`.
void publish_best(const fs::path& run, const Progress& progress, int64_t kept);

}  // namespace intibah
