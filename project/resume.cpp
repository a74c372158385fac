#include "project/config.h"
#include "project/start.h"
#include "project/text.h"

namespace intibah {
namespace {

// Text that is named again must still be the run's. It then also mends a damaged RUN/data.
void check_same_text(RunFolder& run, Settings settings, const Progress& progress) {
  const std::optional<DataFolder> prepared = prepared_input(settings);
  const DataFolder data = prepared.value_or(run.staging());
  settings.tokenizer = run.checkpoint(progress.step);
  if (!prepared) prepare_text(settings, data, [&](int64_t) { return settings; });
  if (data.checksum() != progress.data_checksum) {
    throw UserError(
        "cannot resume {}: this is not the text, or the tokenizer, that it was trained "
        "on. Name no text to go on with the run's own, or start a new run with --init.",
        run.root().string());
  }
  run.copy_data(data);
}

void check_same_recipe(const RunFolder& run, const Settings& recorded, const Settings& asked) {
  for (const std::string& name : differences(recorded, asked)) {
    // Files may move, so text is compared by its tokens instead.
    if (is_incidental(name) || name == "text" || name == "val" || name == "tokenizer") continue;
    if (name == "precision") continue;  // A run may move to hardware that is slow in bfloat16.
    throw UserError(
        "cannot resume {} with another --{}: it began with {}. Leave that out, or start "
        "a new run with --init.",
        run.root().string(), name, settings_as_text(recorded).at(name));
  }
}

// The checkpoint's settings, which its checksums vouch for. The run's own config adds only a length
// that was settled or changed after the checkpoint.
Settings settings_to_resume(const RunFolder& run, const fs::path& checkpoint) {
  Settings recorded = complete(read_config(checkpoint / kConfigFile));
  try {
    const Settings current = complete(read_config(run.config()));
    Schedule& saved = recorded.schedule;
    if (current.schedule.resizings.size() > saved.resizings.size()) {
      saved.resizings = current.schedule.resizings;
      saved.minutes = current.schedule.minutes;
      saved.steps = 0;
    }
    if (saved.steps == 0) saved.steps = current.schedule.steps;
    if (differences(recorded, current).empty()) return recorded;
  } catch (const UserError& error) {
    warn("{}", error.what());
  }
  warn("{} differs from the checkpoint's copy, which takes its place.", run.config().string());
  return recorded;
}

// Whether `chosen` gives another length than the run has.
bool asks_to_extend(const Choices& chosen, const Schedule& schedule) {
  const std::optional<int64_t> steps = chosen.schedule.steps;
  if (steps > 0) return steps != schedule.steps;
  return chosen.schedule.minutes.value_or(schedule.minutes) != schedule.minutes;
}

// Gives the run the larger total in `chosen`. Minutes become steps at the speed so far.
void extend(Settings& settings, const Choices& chosen, const RunFolder& run,
            const Progress& progress) {
  Schedule& schedule = settings.schedule;
  const double minutes = chosen.schedule.minutes.value_or(0);
  int64_t steps = chosen.schedule.steps.value_or(0);
  std::string because;
  if (steps == 0) {
    steps = std::llround(std::min(1e9, 60 * minutes / progress.seconds * progress.step));
    because = std::format(" At its speed, --minutes {} is {} steps.", minutes, steps);
    const double per_epoch = 1.0 * TokenFile(run.data().train()).size() /
                             (settings.step.sequences() * settings.model.context);
    if (const double most = std::ceil(schedule.max_epochs * per_epoch); most > 0 && most < steps) {
      steps = static_cast<int64_t>(most);
      because = std::format(" A timed run stops after its {} epochs, and --steps goes past them.",
                            schedule.max_epochs);
    }
  }
  if (const int64_t planned = std::max(schedule.steps, progress.step); steps <= planned) {
    throw UserError(
        "cannot resume {} with another --{}: it has {} steps, and can only be made longer.{}",
        run.root().string(), because.empty() ? "steps" : "minutes", planned, because);
  }
  schedule.resizings.push_back({progress.step, schedule.steps, schedule.minutes});
  schedule.steps = steps;
  schedule.minutes = minutes;
  note("The run will now take {} steps.{}", steps, because);
}

}  // namespace

void resume_run(RunFolder& run, const Choices& chosen, const Progress& progress, int64_t ranks) {
  if (run.checkpoint_steps().empty()) {  // It has finished, and its model is all that is left.
    const Settings recorded = complete(read_config(run.config()));
    if (asks_to_extend(chosen, recorded.schedule)) {
      throw UserError(
          "cannot extend {0}: its checkpoints, with the optimiser's state, are gone. Start a new "
          "run with --init {0}.",
          run.root().string());
    }
    return check_same_recipe(run, recorded, with_choices(recorded, chosen));
  }
  const fs::path checkpoint = run.checkpoint(progress.step);
  Settings recorded = settings_to_resume(run, checkpoint);
  Settings asked = with_choices(recorded, chosen);
  asked.schedule.steps = recorded.schedule.steps;  // extend() sees to these two.
  asked.schedule.minutes = recorded.schedule.minutes;
  // The tokenizer decides this, whatever a config says.
  const Tokenizer tokenizer = Tokenizer::load(checkpoint);
  if (tokenizer.normalizer().strip_diacritics) {
    recorded.text.strip_diacritics = asked.text.strip_diacritics = true;
  }
  check_same_recipe(run, recorded, asked);
  const Machine machine = start_machine(asked.machine);
  check_resources(asked, machine, ranks);
  // A run that is older than this setting rounded its products on a GPU.
  if (!machine.device.is_cpu() && !chosen.machine.precision &&
      !read_config(checkpoint / kConfigFile).machine.precision) {
    asked.machine.precision = fastest_precision(machine);
  }

  const Strings& paths = asked.text.paths;
  const bool gone = paths == recorded.text.paths && paths[0] != "-" && !fs::exists(paths[0]);
  if ((chosen.text.paths || chosen.text.val_paths) && !gone) check_same_text(run, asked, progress);
  if (run.data().checksum() != progress.data_checksum) {
    throw UserError(
        "cannot resume {}: its data folder now holds other text, or ids from another "
        "tokenizer. Restore it, or start a new run.",
        run.root().string());
  }
  if (asks_to_extend(chosen, recorded.schedule)) extend(asked, chosen, run, progress);
  if (asked.schedule.steps != progress.step) run.remove_results();
  run.write_config(asked);
  run.roll_back_log(progress.step);
  run.remove_snapshots_after(progress.step);
  run.keep_best(progress, asked.schedule.keep_checkpoints);
}

}  // namespace intibah
