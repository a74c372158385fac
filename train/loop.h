#pragma once

#include "base/token_file.h"
#include "train/checkpoint.h"
#include "train/metrics.h"
#include "train/trainer.h"

namespace intibah {

struct TrainSettings {
  StepSettings step;
  int64_t steps = 0;  // With 0, `minutes` and `max_epochs` decide.
  double minutes = 0;
  double max_epochs = 0;   // 0 for no limit.
  int64_t eval_every = 0;  // These two are chosen from `steps` if they are 0.
  int64_t checkpoint_every = 0;
  int64_t keep_checkpoints = 3;
};

// Called on rank 0 only.
struct TrainEvents {
  std::function<void(int64_t steps)> sized;  // `minutes` has become a number of steps.
  std::function<void(const Metrics&)> stepped;
};

struct TrainResult {
  Progress progress;
  int stop_signal = 0;  // SIGINT or SIGTERM, if one ended the run early.
};

// Trains `model` on RUN/data, from the checkpoint of `first_step` or afresh if that is 0, and
// writes RUN/metrics.jsonl, RUN/checkpoints and RUN/model. RUN/config.toml must exist.
TrainResult train(const fs::path& run, const std::shared_ptr<Gpt>& model, TrainSettings settings,
                  int64_t first_step, Backend backend, Ranks ranks, const TrainEvents& events);

// Scores about `most` tokens, in windows spread evenly over the file, or all if it has no more.
Validation validate(const Gpt& model, const TokenFile& tokens, int64_t most, Backend backend,
                    Ranks ranks = {});

// Tells one prepared text from another.
uint64_t data_checksum(const fs::path& data);

}  // namespace intibah
