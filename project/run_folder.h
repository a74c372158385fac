#pragma once

#include <set>

#include "project/checkpoint.h"
#include "project/settings.h"

namespace intibah {

enum class RunState : uint8_t {
  empty,    // Nothing stands where a run would write.
  foreign,  // It is not a run, but has files under a run's names.
  running,  // Another process holds its lock.
  stopped,
  finished,
};

// The one owner of a run's folder: its paths, its lock and its state. Whatever writes or deletes
// there goes through it. It deletes files by name, never a folder's whole contents, so whatever the
// user keeps there stays.
class RunFolder {
 public:
  explicit RunFolder(fs::path root) : root_(std::move(root)) {}

  const fs::path& root() const { return root_; }
  fs::path config() const { return root_ / kConfigFile; }
  fs::path metrics() const { return root_ / "metrics.jsonl"; }
  fs::path report() const { return root_ / "report.html"; }
  fs::path summary() const { return root_ / "summary.json"; }
  fs::path card() const { return model() / "README.md"; }
  fs::path model() const { return root_ / "model"; }
  DataFolder data() const { return {root_ / "data"}; }
  // Where new text is prepared, so that data() stays as it is until every check has passed.
  DataFolder staging() const { return {partial_path(data().root)}; }
  fs::path checkpoint(int64_t step) const {
    return checkpoints() / std::format("step-{:06}", step);
  }
  std::vector<int64_t> checkpoint_steps() const;  // Ascending.
  // A model from early in the run, without the optimiser's state.
  fs::path snapshot(int64_t step) const { return snapshots() / checkpoint(step).filename(); }

  // A config alone does not make a run: people copy configs.
  bool is_run() const;
  bool has_model() const { return fs::exists(model() / kWeightsFile); }
  RunState state() const;
  // Whether `path` is, or lies in, something that a run in this folder writes.
  bool owns(const fs::path& path) const;
  // The run that owns() `path`, with links followed.
  static std::optional<RunFolder> owner_of(const fs::path& path);
  // The run of a model that is given as a run, its model/ or a checkpoint, if it has its data.
  static std::optional<RunFolder> with_data_of(const fs::path& model);
  // How far the metrics say that the run came. It knows nothing of the best model.
  Progress logged_progress() const;

  // All below need the lock, which lasts as long as this object.
  void lock();
  // Throws UserError if start() would replace one of `inputs`, or anything that no run wrote here.
  void check_replaceable(const Strings& inputs) const;
  // Replaces any run that is here by one at step 0, with a copy of `prepared`.
  void start(const Settings& settings, const DataFolder& prepared);
  void copy_data(const DataFolder& prepared);
  // Removes staging(), and what a killed process left half written.
  void sweep();

  void write_config(const Settings& settings);
  void write_report(std::string_view page);
  // These two describe a finished run. A card that the user has edited is theirs, and stays.
  void write_results(std::string_view summary_json, const std::string& card_text);
  void remove_results();
  void log(const Metrics& metrics);
  // Drops the metrics after `step`, and any line that a kill left unfinished.
  void roll_back_log(int64_t step);

  // The checkpoint appears whole or not at all.
  void save_checkpoint(const Model& model, const NamedTensors& optimizer, const Progress& progress);
  // The newest whole checkpoint, if there are any. Damaged newer ones move to RUN/damaged, with a
  // warning. Throws UserError if all are damaged, or if one is from a later version of Intibah.
  std::optional<Progress> latest_checkpoint();
  // Brings the best checkpoint's model to model(), and removes all but it and the last `kept`.
  void keep_best(const Progress& progress, int64_t kept);

  // If something of the user's is in its place, it warns instead.
  void save_snapshot(const Model& model, int64_t step);
  void remove_snapshots_after(int64_t step);

 private:
  fs::path snapshots() const { return root_ / "snapshots"; }
  std::vector<fs::path> snapshot_folders() const;  // Those that a run wrote, whole or not.
  fs::path checkpoints() const { return root_ / "checkpoints"; }
  static int64_t step_in_name(const fs::path& folder);
  void publish_model(int64_t step);
  void remove_checkpoint(int64_t step);

  fs::path root_;
  std::optional<FolderLock> lock_;
};

}  // namespace intibah
