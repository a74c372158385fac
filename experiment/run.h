#pragma once

#include "experiment/folder.h"

// A whole run, from the request to the final score.
namespace intibah {

struct RunRequest {
  std::string folder;
  Config file;  // From --config.
  Choices flags;
  bool resume = false;
  bool overwrite = false;
};

struct RunSummary {
  int64_t steps, tokens, parameters, best_step;
  double seconds, tokens_per_second;
  Validation score;                             // Of the best model.
  std::optional<double> initial_bits_per_byte;  // Of the model that was fine-tuned.

  std::string json() const;
  std::string text(const RunFolder& run) const;
};

struct RunOutcome {
  int exit_status = 0;                // After a saved stop, 128 plus the signal's number.
  std::optional<RunSummary> summary;  // On rank 0, if the run has finished.
};

// Sets the process up, opens the run and trains it, with progress on standard error.
RunOutcome train_run(const RunRequest& request);

// These two bring the folder, whose lock the caller holds, to where training can begin. Nothing
// there is touched until the settings and the text have passed every check.
//
// start_run() plans what `settings` leave open, and says where that differs from `file`'s plan.
void start_run(RunFolder& run, Settings settings, const Config& file, int64_t ranks);
// resume_run() plans nothing. It returns the step to go on from, or 0 if the run has saved nothing.
int64_t resume_run(RunFolder& run, const Settings& asked, int64_t ranks);

// Throws UserError if this computer, or this many ranks, cannot take the run's steps.
void check_resources(const Settings& settings, const Machine& machine, int64_t ranks);

// RUN/report.html. `state` is "training", "stopped", "failed" or "finished". A finished run also
// has a summary.
std::string report_page(std::span<const Metrics> metrics, std::string_view config,
                        const Strings& samples, std::string_view state, std::string_view error = "",
                        const std::optional<RunSummary>& summary = {});
// README.md for a finished run's model, in the form of a Hugging Face model card. It holds none of
// the user's paths or text.
std::string model_card(const Model& model, Settings settings, const DataFolder& data,
                       const RunSummary& summary);

}  // namespace intibah
