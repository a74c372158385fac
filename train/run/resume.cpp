// Checks that a run can go on as it is asked to, and gives it its new length.
#include "base/json.h"
#include "base/terminal.h"
#include "train/run/run.h"
#include "train/run/text.h"

namespace intibah {
namespace {

bool is_length(const std::string& name) { return name == "steps" || name == "minutes"; }

// The checkpoint's settings, which its checksums vouch for. The length is that of the run's own
// config, since it may have changed after the checkpoint.
Settings settings_to_resume(const RunFolder& run, const fs::path& checkpoint) {
  Settings recorded = parse_settings(read_config(checkpoint / kConfigFile));
  try {
    const Settings current = parse_settings(read_config(run.config()));
    const auto may_differ = [](const std::string& name) {
      return is_length(name) || may_change_on_resume(name);
    };
    if (std::ranges::all_of(differences(recorded, current), may_differ)) return current;
  } catch (const UserError& error) {
    warn("{}", error.what());
  }
  warn("{} differs from the checkpoint's copy, which takes its place.", run.config().string());
  return recorded;
}

// `recorded` with the changes in `chosen`. Any other change is refused.
Settings with_allowed_changes(const RunFolder& run, const Settings& recorded,
                              const Choices& chosen) {
  Choices all = as_choices(recorded);
  const Choices asked = as_choices(parse_settings(chosen));
  for (const auto& [name, value] : chosen) {
    // Files may move, so check_same_text() compares their tokens instead.
    if (name == "text" || name == "val" || name == "tokenizer" || is_length(name) ||
        name.starts_with("derived."))
      continue;
    // Prepared data may have been cleaned in a way that was not asked for.
    const bool left_off = asked.at(name) == Strings{"false"};
    if (may_change_on_resume(name)) all[name] = asked.at(name);
    if (asked.at(name) == all.at(name) || left_off) continue;
    throw UserError(
        "cannot resume {} with another --{}: it began with {}. Leave that out, or start a new run "
        "with --init.",
        run.root().string(), name, value_text(all, name));
  }
  return parse_settings(all);
}

// Text that is named again must still be the run's. It then also mends a damaged RUN/data.
void check_same_text(RunFolder& run, const Settings& settings, const Choices& chosen,
                     const Checkpoint& last) {
  if (!chosen.contains("text") && !chosen.contains("val")) return;
  Choices text{{"tokenizer", {run.checkpoint(last.progress.step)}}};
  text.insert(chosen.begin(), chosen.end());
  text.merge(parse_config(config_text(settings), run.config()));
  text.erase("vocab-size");
  const Settings named = parse_settings(text);
  const std::optional<DataFolder> prepared = prepared_input(named);
  if (!prepared && named.text.paths == settings.text.paths &&
      named.text.val_paths == settings.text.val_paths) {
    // Text cannot be compared if it is gone, or if another version's rules cleaned it.
    const bool gone = named.text.paths[0] != "-" && !fs::exists(named.text.paths[0]);
    if (gone || (fs::exists(run.data().report()) &&
                 JsonFile(run.data().report()).get<int64_t>("format_version") != kFormatVersion))
      return note("The text is not read again. The run goes on with its own copy.");
  }
  const DataFolder data = prepared.value_or(run.staging());
  if (!prepared) prepare_text(text, data.root);
  if (data.checksum() != last.data_checksum) {
    throw UserError(
        "cannot resume {}: this is not the text, or the tokenizer, that it was trained on. Name no "
        "text to go on with the run's own, or start a new run with --init.",
        run.root().string());
  }
  run.copy_data(data);
}

// Gives the run the total in `chosen`, if that is a new one. Returns whether it is.
bool change_length(Schedule& schedule, const Choices& chosen) {
  const Schedule asked = parse_settings(chosen).schedule;
  const int64_t steps = asked.steps;
  const double minutes = steps > 0 ? 0 : asked.minutes;
  if (steps > 0 ? steps == schedule.steps : minutes == 0 || minutes == schedule.minutes)
    return false;
  schedule.steps = steps;
  schedule.minutes = minutes;
  return true;
}

void check_not_passed(const RunFolder& run, const Settings& settings, const Progress& progress) {
  const Schedule& schedule = settings.schedule;
  const double per_epoch =
      steps_per_epoch(TokenFile(run.data().train()).size(), settings.model.context, settings.step);
  if (schedule.steps == progress.step || fraction_done(schedule, progress, per_epoch) < 1) return;
  const bool has_time = schedule.steps == 0 && progress.seconds < 60 * schedule.minutes;
  throw UserError(
      "cannot resume {} with that total: it has already taken {} steps in {}. {}",
      run.root().string(), progress.step, duration_text(progress.seconds),
      has_time ? std::format("A timed run stops after {} epochs, and --steps goes past them.",
                             schedule.max_epochs)
               : "Give a larger one.");
}

// A finished run whose checkpoints were deleted stays as it is. Returns its last step.
int64_t check_finished(const RunFolder& run, const Choices& chosen) {
  Settings settings = with_allowed_changes(run, parse_settings(read_config(run.config())), chosen);
  const std::vector<Metrics> metrics = run.read_metrics();
  if (metrics.empty() || metrics.back().step != settings.schedule.steps) {
    throw UserError(
        "cannot resume {0}: it has no checkpoint, and starting afresh would delete its model. "
        "Start a new run with --init {0}, or replace this one with --overwrite.",
        run.root().string());
  }
  if (change_length(settings.schedule, chosen)) {
    throw UserError(
        "cannot extend {0}: its checkpoints, with the optimiser's state, are gone. Start a new run "
        "with --init {0}.",
        run.root().string());
  }
  return metrics.back().step;
}

}  // namespace

int64_t resume_run(RunFolder& run, const RunRequest& request, int64_t ranks) {
  const Choices chosen = choices_of(request);
  const std::optional<Checkpoint> last = run.latest_checkpoint();
  if (!last) return run.has_model() ? check_finished(run, chosen) : 0;

  const int64_t step = last->progress.step;
  Settings settings =
      with_allowed_changes(run, settings_to_resume(run, run.checkpoint(step)), chosen);
  check_resources(settings, start_machine(settings.machine), ranks);
  check_same_text(run, settings, chosen, *last);
  if (run.data().checksum() != last->data_checksum) {
    throw UserError(
        "cannot resume {}: its data folder now holds other text, or ids from another tokenizer. "
        "Restore it, or start a new run.",
        run.root().string());
  }
  run.load_best(settings.machine);  // It throws if the model is not the run's to replace.

  Schedule& schedule = settings.schedule;
  const bool changed = change_length(schedule, chosen);
  if (changed || schedule.minutes == 0) check_not_passed(run, settings, last->progress);
  if (schedule.minutes > 0 && schedule.steps != step) schedule.steps = 0;  // The clock decides.
  if (schedule.steps == 0 || schedule.minutes == 0) settings.derived.erase("steps");
  run.roll_back(step);
  write_file(run.config(), config_text(settings));
  return step;
}

}  // namespace intibah
