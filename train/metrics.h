#pragma once

#include <optional>

#include "base/files.h"

// RUN/metrics.jsonl: a line of JSON for each step.
namespace intibah {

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

void append_metrics(const fs::path& run, const Metrics& metrics);

// Drops the lines after `step`, and any that a kill left unfinished.
void roll_back_metrics(const fs::path& run, int64_t step);

}  // namespace intibah
