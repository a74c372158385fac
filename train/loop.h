#pragma once

#include "data/tokens.h"
#include "train/schedule.h"
#include "train/trainer.h"

// Takes a run's steps. It knows nothing of folders: whoever calls it keeps what it reports.
namespace intibah {

struct Progress {
  int64_t step = 0;         // Steps taken.
  double seconds = 0;       // Validation and checkpoints included.
  double step_seconds = 0;  // In steps alone.
  int64_t best_step = 0;    // 0 before the first validation.
  double best_loss = 0;
  uint64_t data_checksum = 0;
};

struct Validation {
  double loss;
  double bits_per_byte;
};

struct Metrics {
  int64_t step;
  int64_t tokens;
  double epoch;
  double seconds;
  double loss;
  double learning_rate;
  double tokens_per_second;
  std::optional<Validation> validation;
};

// These are called on rank 0 only.
struct TrainHooks {
  std::function<void(const Schedule&)> on_sized;  // `minutes` has become a number of steps.
  std::function<void(const Metrics&)> on_step;
  std::function<void(int64_t step)> on_snapshot;
  std::function<void(const NamedTensors& optimizer, const Progress&)> on_checkpoint;
};

// Trains on from `progress`, which it keeps current. Returns 0 at the end of the schedule, or else
// the signal that stopped it, after a checkpoint.
int train(Trainer& trainer, const TokenFile& training, const TokenFile& validation,
          Schedule schedule, Progress& progress, const TrainHooks& hooks);

// Scores about `most` tokens, in windows spread evenly over the file, or all if it has no more.
Validation validate(const Gpt& model, const TokenFile& tokens, int64_t most, Backend backend,
                    Ranks ranks = {});

}  // namespace intibah
