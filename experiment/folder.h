#pragma once

#include "experiment/config.h"
#include "model/model.h"

namespace intibah {

// A checkpoint is a model folder with the optimiser's state, the run's config, and a state file
// that holds this and every other file's checksum.
struct Checkpoint {
  Progress progress;
  uint64_t data_checksum = 0;
};

// Throws UserError if any of its files is damaged.
Checkpoint read_checkpoint(const fs::path& folder);

// Throws UserError unless `folder` may become a folder of this kind: it must not be one of another
// kind already, nor lie among a run's files.
void check_may_hold(const fs::path& folder, PathKind kind);

// A run's folder: its paths, its lock, and all that writes or deletes there. It deletes files only
// by the names below, so whatever else the user keeps there stays.
class RunFolder {
 public:
  explicit RunFolder(fs::path root) : root_(std::move(root)) {}

  const fs::path& root() const { return root_; }
  fs::path config() const { return root_ / kConfigFile; }
  fs::path metrics() const { return root_ / kMetricsFile; }
  fs::path report() const { return root_ / kReportFile; }
  fs::path summary() const { return root_ / kSummaryFile; }
  fs::path model() const { return root_ / "model"; }
  fs::path card() const { return model() / kCardFile; }
  fs::path checkpoints() const { return root_ / kCheckpointsFolder; }
  fs::path snapshots() const { return root_ / "snapshots"; }
  DataFolder data() const { return {root_ / "data"}; }
  // Where new text is prepared, so that data() stays as it is until every check has passed.
  DataFolder staging() const { return {partial_path(data().root)}; }
  // This file exists while --overwrite is replacing the run, and after a kill in that time.
  fs::path overwrite_mark() const { return root_ / "overwrite.partial"; }
  fs::path checkpoint(int64_t step) const {
    return checkpoints() / std::format("step-{:06}", step);
  }
  fs::path snapshot(int64_t step) const { return snapshots() / checkpoint(step).filename(); }
  std::vector<int64_t> checkpoint_steps() const;  // Ascending.

  bool is_run() const { return kind_of(root_) == PathKind::run; }
  bool has_model() const { return fs::exists(model() / kWeightsFile); }
  // Whether `path` is, or lies in, something that a run in this folder writes.
  bool owns(const fs::path& path) const;
  // The run that owns() `path`, with links followed.
  static std::optional<RunFolder> owner_of(const fs::path& path);
  // The run of a model that is given as a run, its model/ or a checkpoint, if it has its data.
  static std::optional<RunFolder> with_data_of(const fs::path& model);
  // Without any line that a kill left unfinished.
  std::vector<Metrics> read_metrics() const;
  // The best model so far. Throws UserError if it is damaged, or another program saved it.
  std::optional<Model> load_best(const MachineSettings& machine) const;

  // All below need the lock, which lasts as long as this object.
  void lock();
  // Throws UserError if start() would replace one of `inputs`, or a file of the user's.
  void check_replaceable(const Strings& inputs) const;
  // Replaces any run that is here by one at step 0, with a copy of `prepared`. An edited card is
  // moved aside, since it describes the old model.
  void start(const Settings& settings, const DataFolder& prepared);
  void copy_data(const DataFolder& prepared);
  // Forgets the metrics and snapshots after `step`, and the results of an earlier end.
  void roll_back(int64_t step);
  void log(const Metrics& metrics);
  // These describe a finished run. A card that the user has edited is theirs, and stays.
  void write_results(std::string_view summary_json, const std::string& card_text);

  // The checkpoint appears whole or not at all.
  void save_checkpoint(const Model& model, const NamedTensors& optimizer, const Checkpoint& state);
  // The newest whole checkpoint, if there are any. Damaged newer ones move to RUN/damaged, with a
  // warning. Throws UserError if all are damaged, or if one is from a later version of Intibah.
  std::optional<Checkpoint> latest_checkpoint();
  // Removes all but the last `kept`, and any that a kill left half written.
  void prune_checkpoints(int64_t kept);

 private:
  std::vector<fs::path> parts() const {
    return {config(), metrics(), report(), summary(), model(), checkpoints(), snapshots()};
  }
  // The step of each folder in `parent` that has a checkpoint's name, with or without .partial.
  static std::set<int64_t> steps_in(const fs::path& parent);

  fs::path root_;
  std::optional<Descriptor> lock_;
};

}  // namespace intibah
