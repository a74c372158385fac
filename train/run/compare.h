#pragma once

#include "inspect/page.h"
#include "train/run/settings.h"

// Several runs side by side.
namespace intibah {

struct ComparedRun {
  std::string name;
  Settings settings;
  int64_t parameters = 0;
  double seconds = 0;
  double bits_per_byte = 0;
  int64_t bytes = 0;  // These two are of the text that it was scored on.
  uint64_t text_checksum = 0;
  bool finished = true;
  std::vector<Metrics> metrics;
};

// Scores a run's best model on `paths`, or with none on its own validation text.
ComparedRun score_run(const std::string& name, const Strings& paths, const ReadSettings& reading,
                      const MachineSettings& machine);

class Comparison {
 public:
  explicit Comparison(std::vector<ComparedRun> runs);

  Table runs_table() const;  // With the settings in which the runs differ.
  Table groups_table() const;
  Curves curves() const;
  const Strings& warnings() const { return warnings_; }
  std::string json() const;

 private:
  // Repeats: runs that differ only in their seeds, and do differ in those.
  struct Group {
    std::vector<size_t> members;
    std::string label;
    double mean = 0;
    std::optional<double> deviation;  // The sample's, which one run lacks.
  };

  std::vector<ComparedRun> runs_;
  Strings differing_, warnings_;
  std::vector<Group> groups_;
};

}  // namespace intibah
