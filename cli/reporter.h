#pragma once

#include "cli/model.h"
#include "cli/progress.h"
#include "cli/settings.h"

// What the user hears of a run: before it, during it and after it.
namespace intibah {

void announce(const RunSettings& settings, const Gpt& model, int64_t ranks, int64_t first_step);

// Hears TrainEvents, and keeps the progress bar, RUN/report.html and the recorded length current.
class Reporter {
 public:
  Reporter(fs::path run, RunSettings settings, Model model)
      : run_(std::move(run)), settings_(std::move(settings)), model_(std::move(model)) {}
  void sized(int64_t steps);
  void stepped(const Metrics& now);

 private:
  fs::path run_;
  RunSettings settings_;
  Model model_;
  ProgressBar bar_;
  Stopwatch since_report_;
  bool warned_ = false;
};

// Scores the best model, and writes the report with its samples.
void summarize(const fs::path& run, const RunSettings& settings, const Progress& progress,
               std::ostream& out, bool json);

}  // namespace intibah
