#pragma once

#include "base/terminal.h"
#include "experiment/settings.h"
#include "inspect/figure.h"
#include "inspect/significance.h"

// Several runs side by side.
namespace intibah {

struct TextScore {
  std::string on;  // As the user named it. It is empty for the run's own validation text.
  double bits_per_byte = 0;
  int64_t bytes = 0;
  uint64_t checksum = 0;  // Of the text.
};

struct ComparedRun {
  std::string name;
  Settings settings;
  int64_t parameters = 0;
  double seconds = 0;
  std::vector<TextScore> scores;
  std::optional<double> accuracy;  // On the pairs.
  bool finished = true;
  std::vector<Metrics> metrics;
};

// Scores a run's best model on each of `paths`, or with none on its own validation text, and on any
// pairs.
ComparedRun score_run(const std::string& name, const Strings& paths, const ReadSettings& reading,
                      std::span<const MinimalPair> pairs, const MachineSettings& machine);

// The runs have been scored on the same texts and pairs.
class Comparison {
 public:
  explicit Comparison(std::vector<ComparedRun> runs);

  Table runs_table() const;             // With the settings in which the runs differ.
  Table groups_table() const;           // Without groups of one.
  Strings verdicts() const;             // For each measure, whether a setting is clearly best.
  Strings planned_differences() const;  // The settings that differ although nobody chose them.
  Figure figure() const;
  Strings warnings() const;
  std::string text() const;
  std::string json() const;
  std::string page() const;

 private:
  // Repeats: runs that differ only in their seeds, and do differ in those.
  struct Group {
    std::vector<size_t> members;
    std::string label;
  };
  // A column of the tables: bits per byte of a text, or accuracy in per cent.
  struct Measure {
    std::string name;
    Bilingual title;
    std::vector<double> values;  // One for each run.
    bool is_accuracy = false, is_comparable = true;

    int decimals() const { return is_accuracy ? 1 : 4; }
    std::string text(double value) const { return std::format("{:.{}f}", value, decimals()); }
  };

  void add_warning(const Bilingual& warning);
  void add_measures();
  void add_groups();
  std::string short_label(const Group& group) const;
  std::vector<std::pair<Measure, Gap>> gaps() const;  // For each measure that can be compared.
  std::vector<Bilingual> verdicts_in_both() const;

  std::vector<ComparedRun> runs_;
  Strings differing_;
  std::vector<Bilingual> warnings_;
  std::vector<Measure> measures_;
  std::vector<Group> groups_;
};

}  // namespace intibah
