#pragma once

#include "project/start.h"

// A whole run, from the request to the final score.
namespace intibah {

struct RunSummary {
  int64_t steps, tokens, parameters, best_step;
  double seconds, tokens_per_second;
  Validation score;  // Of the best model.

  std::string json() const;
  std::string text(const RunFolder& run) const;
};

struct RunOutcome {
  int exit_status = 0;                // After a saved stop, 128 plus the signal's number.
  std::optional<RunSummary> summary;  // On rank 0, if the run has finished.
};

// Opens the run and trains it, with progress on standard error.
RunOutcome train_run(const RunRequest& request);

}  // namespace intibah
