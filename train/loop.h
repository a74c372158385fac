#pragma once

#include "data/tokens.h"
#include "train/trainer.h"

// Takes a run's steps. It knows nothing of folders: whoever calls it keeps what it reports.
namespace intibah {

inline constexpr double kMostEpochs = 16;  // Of a timed run, by default.

// How long a run is, and how often it pauses.
struct Schedule {
  // With 0 steps, the run ends after `minutes` or `max_epochs`, whichever comes first.
  int64_t steps = 0;
  double minutes = 0;
  double max_epochs = kMostEpochs;                                     // 0 for no limit.
  int64_t eval_every = 0, checkpoint_every = 0, keep_checkpoints = 0;  // 0 chooses automatically.
  int64_t snapshot_ratio = 6;
};

struct Progress {
  int64_t step = 0;         // Steps taken.
  double seconds = 0;       // Validation and checkpoints included.
  double step_seconds = 0;  // In steps alone.
};

// From 0 to 1. A timed run follows the clock, so it ends on time even if the speed drifts.
double fraction_done(const Schedule& schedule, const Progress& progress, double steps_per_epoch);
double steps_per_epoch(int64_t tokens, int64_t context, const StepSettings& settings);

// The learning rate as a fraction of its peak: a warm-up, a plateau, and a straight decay to zero.
// `step` counts from 0, and `done` is fraction_done() before it.
double lr_scale(int64_t step, double done);

struct Validation {
  double loss;
  double bits_per_byte;
};

// A validation during a run scores this many tokens, which are always the same ones.
inline constexpr int64_t kValidationSample = 4096;

// Scores about `most` tokens, in windows spread evenly over the file, or all if it has no more.
Validation validate(const Gpt& model, const TokenFile& tokens, int64_t most, Backend backend,
                    Ranks ranks = {});

// How things stand after a step.
struct Metrics {
  int64_t step, tokens;
  double epoch, seconds, loss, learning_rate, tokens_per_second;
  std::optional<Validation> validation;
  double done = 0;                              // As fraction_done() gives it.
  std::optional<double> initial_bits_per_byte;  // At step 1 of fine-tuning: the score before it.
};

// These are called on rank 0 only. The model is up to date, except in a step without validation.
struct Callbacks {
  std::function<void(const Metrics&)> on_step;
  std::function<void(int64_t step)> on_snapshot;
  std::function<void(const NamedTensors& state, const Progress&)> on_checkpoint;
};

// Trains on from `progress`, which it keeps current. Returns 0 at the end of the schedule, or else
// the signal that stopped it, after a checkpoint.
int train(Trainer& trainer, const Tokenizer& tokenizer, const TokenFile& training,
          const TokenFile& validation, const Schedule& schedule, Progress& progress,
          const Callbacks& callbacks);

}  // namespace intibah
