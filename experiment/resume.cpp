// Checks that a run can go on as it is asked to, and gives it its new length.
#include "base/json.h"
#include "base/terminal.h"
#include "experiment/preparing.h"
#include "experiment/run.h"

namespace intibah {
namespace {

// The checkpoint's settings, which its checksums vouch for. The length is that of the run's own
// config, since it may have changed after the checkpoint.
Settings settings_to_resume(const RunFolder& run, const fs::path& checkpoint) {
  Settings recorded = settings_of(read_config(checkpoint / kConfigFile));
  try {
    const Settings current = settings_of(read_config(run.config()));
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

// `settings` with the changes that are `asked` for. Any other change is refused.
Settings with_allowed_changes(const RunFolder& run, Settings settings, const Settings& asked) {
  for (const std::string& name : differences(settings, asked)) {
    // Files may move, so check_same_text() compares their tokens instead.
    const bool is_path = name == "text" || name == "val" || name == "tokenizer";
    if (!asked.is_chosen(name) || is_path || is_length(name)) continue;
    // The data may have been cleaned in a way that was not asked for.
    if (value_text(asked, name) == "false") continue;
    if (!may_change_on_resume(name)) {
      throw UserError(
          "cannot resume {} with another {}: it began with {}. Leave that out, or start a new run "
          "with --init.",
          run.root().string(), asked.as_given(name), value_text(settings, name));
    }
    copy_setting(settings, asked, name);
    settings.sources[name] = Source::flag;
  }
  return settings;
}

// Text that is named again must still be the run's. It then also mends a damaged RUN/data.
void check_same_text(RunFolder& run, const Settings& settings, const Settings& asked,
                     const Checkpoint& last) {
  if (!asked.is_chosen("text") && !asked.is_chosen("val")) return;
  Settings named = settings;
  if (asked.is_chosen("text")) named.text.paths = asked.text.paths;
  if (asked.is_chosen("val")) named.text.val_paths = asked.text.val_paths;
  named.tokenizer = run.checkpoint(last.progress.step);
  if (asked.is_chosen("tokenizer")) named.tokenizer = asked.tokenizer;
  named.sources.erase("vocab-size");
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
  if (!prepared) prepare_text(named, data.root);
  if (data.checksum() != last.data_checksum) {
    throw UserError(
        "cannot resume {}: this is not the text, or the tokenizer, that it was trained on. Name no "
        "text to go on with the run's own, or start a new run with --init.",
        run.root().string());
  }
  run.copy_data(data);
}

// Gives the run the total that is `asked` for, if that is a new one. Returns whether it is.
bool change_length(Settings& settings, const Settings& asked) {
  const bool in_steps = asked.is_chosen("steps") && asked.schedule.steps > 0;
  const bool in_minutes = !in_steps && asked.is_chosen("minutes") && asked.schedule.minutes > 0;
  const std::string name = in_steps ? "steps" : "minutes";
  if ((!in_steps && !in_minutes) || value_text(asked, name) == value_text(settings, name))
    return false;
  settings.schedule.steps = in_steps ? asked.schedule.steps : 0;
  settings.schedule.minutes = in_steps ? 0 : asked.schedule.minutes;
  std::erase_if(settings.sources, [](const auto& entry) { return is_length(entry.first); });
  settings.sources[name] = Source::flag;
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

// Without a checkpoint, a run can only start again, if it had not begun, or stay as it is, if it
// has finished. Returns 0 or its last step.
int64_t check_without_checkpoint(const RunFolder& run, const Settings& asked) {
  const std::vector<Metrics> metrics = run.read_metrics();
  // The first step is logged just before its checkpoint.
  const bool has_begun = run.has_model() || (!metrics.empty() && metrics.back().step > 1);
  if (!has_begun) return 0;
  if (!run.has_model()) {
    throw UserError(
        "cannot resume {}: its model and its checkpoints are gone, and starting afresh would "
        "delete what is left. Restore them, or replace the run with --overwrite.",
        run.root().string());
  }
  Settings settings = with_allowed_changes(run, settings_of(read_config(run.config())), asked);
  if (metrics.empty() || metrics.back().step != settings.schedule.steps) {
    throw UserError(
        "cannot resume {0}: it has no checkpoint, and starting afresh would delete its model. "
        "Start a new run with --init {0}, or replace this one with --overwrite.",
        run.root().string());
  }
  if (change_length(settings, asked)) {
    throw UserError(
        "cannot extend {0}: its checkpoints, with the optimiser's state, are gone. Start a new run "
        "with --init {0}.",
        run.root().string());
  }
  return metrics.back().step;
}

}  // namespace

int64_t resume_run(RunFolder& run, const Settings& asked, int64_t ranks) {
  if (fs::exists(run.overwrite_mark()) && !asked.is_chosen("text")) {
    throw UserError(
        "cannot resume {}: --overwrite was interrupted before the new run began. Give that command "
        "again, or delete {} to go on with what is there.",
        run.root().string(), run.overwrite_mark().string());
  }
  const std::optional<Checkpoint> last = run.latest_checkpoint();
  if (!last) return check_without_checkpoint(run, asked);

  const int64_t step = last->progress.step;
  checked_arithmetic(run.checkpoint(step), read_model_config(run.checkpoint(step)));
  Settings settings =
      with_allowed_changes(run, settings_to_resume(run, run.checkpoint(step)), asked);
  check_resources(settings, find_machine(settings.machine), ranks);
  check_same_text(run, settings, asked, *last);
  if (run.data().checksum() != last->data_checksum) {
    throw UserError(
        "cannot resume {}: its data folder now holds other text, or ids from another tokenizer. "
        "Restore it, or start a new run.",
        run.root().string());
  }
  run.load_best(settings.machine);  // It throws if the model is not the run's to replace.

  const bool changed = change_length(settings, asked);
  if (changed || settings.schedule.steps > 0) check_not_passed(run, settings, last->progress);
  if (changed) settings.plan.key = plan_key(settings, last->data_checksum);
  run.roll_back(step);
  write_file(run.config(), config_text(settings));
  return step;
}

}  // namespace intibah
