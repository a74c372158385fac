#include "project/start.h"

#include "base/json.h"
#include "project/config.h"
#include "project/plan.h"
#include "project/text.h"
#include "train/cost.h"

namespace intibah {
namespace {

// So that the recorded settings mean the same from any folder.
void make_paths_absolute(Choices& choices) {
  const auto resolve_path = [](std::string& path) {
    if (path.empty()) throw UsageError("a path is empty. Name a file or a folder.");
    if (path != "-") path = real_path(path);
  };
  for (auto* paths : {&choices.text.paths, &choices.text.val_paths}) {
    if (*paths) std::ranges::for_each(**paths, resolve_path);
  }
  if (choices.tokenizer) resolve_path(*choices.tokenizer);
  if (choices.init) resolve_path(*choices.init);
}

// A flag that would do nothing is refused. A file only draws a warning, because it may serve
// several runs, and a run's own record lists every setting.
void check_nothing_is_ignored(const RunRequest& request, const Settings& settings) {
  if (request.file.is_record && request.flags.preset &&
      request.flags.preset != request.file.preset) {
    throw UsageError(
        "--preset has no effect, because a run's config sets all that it would. Leave one out.");
  }
  if (const std::string reason = find_ignored(request.flags, settings); !reason.empty()) {
    throw UsageError("{}", reason);
  }
  const std::string reason = find_ignored(request.file, settings);
  if (!reason.empty() && !request.file.is_record) warn("in the config file, {}", reason);
}

// Prepared data has been read and cleaned already, so the settings may only describe it.
void check_nothing_to_prepare(const Settings& settings, const PrepareSettings& as_prepared) {
  Settings neutral = settings;
  neutral.text = {
      .paths = settings.text.paths,
      .strip_diacritics = settings.text.strip_diacritics && as_prepared.strip_diacritics,
      .keep_duplicates = settings.text.keep_duplicates && as_prepared.keep_duplicates};
  neutral.tokenizer.clear();
  if (const Strings changed = differences(settings, neutral); !changed.empty()) {
    throw UsageError(
        "--{} cannot change {}, which is already prepared. Leave it out, or give the text.",
        changed[0], settings.text.paths[0]);
  }
}

// Throws UserError unless the model that `settings` describes can train on `data`.
void check_data(const Settings& settings, const DataFolder& data, const TokenHeader& tokens) {
  const uint64_t fingerprint = Tokenizer::load(data.tokenizer()).fingerprint();
  if (tokens.tokenizer_fingerprint != fingerprint ||
      TokenFile(data.val()).header().tokenizer_fingerprint != fingerprint) {
    throw UserError("the files in {} are from different tokenizers. Prepare the text again.",
                    data.root.string());
  }
  if (!settings.init.empty() && Model::load(settings.init).tokenizer.fingerprint() != fingerprint) {
    throw UserError(
        "the data was encoded with another tokenizer than that of {0}. Prepare it with "
        "--tokenizer {0}.",
        settings.init);
  }
  if (tokens.count <= settings.model.context) {
    throw UserError(
        "the text makes {} training tokens, and a context of {} needs at least {}. Add "
        "text, or lower --context.",
        tokens.count, settings.model.context, settings.model.context + 1);
  }
}

Strings inputs_of(const Settings& settings) {
  Strings inputs = settings.text.paths;
  inputs.insert(inputs.end(), settings.text.val_paths.begin(), settings.text.val_paths.end());
  if (!settings.init.empty()) inputs.push_back(model_folder(settings.init));
  return inputs;
}

void start_run(RunFolder& run, const RunRequest& request, int64_t ranks) {
  Choices chosen = overlay(request.file, request.flags);
  Settings settings = resolve(chosen);
  if (settings.text.paths.empty())
    throw UsageError("name the text to train on: files, folders, - or prepared data.");
  check_nothing_is_ignored(request, settings);
  run.check_replaceable(inputs_of(settings));
  Machine machine = start_machine(settings.machine);
  // A file that fixes a run's length repeats that run, also if it is older than this setting. Such
  // runs were in float32 on the CPU.
  const bool repeats = request.file.is_record || request.file.schedule.steps > 0;
  if (!chosen.machine.precision && !(repeats && machine.device.is_cpu()))
    chosen.machine.precision = machine.backend.precision = fastest_precision(machine);
  check_resources(settings, machine, ranks);

  const bool planned = settings.schedule.steps == 0 && !chosen.preset;
  const double work = planned ? ranks * measure_speed(machine) * 60 * settings.schedule.minutes : 0;
  // The pieces of a tokenizer that exists already count as the user's choice.
  Choices fixed = chosen;
  const auto settings_for = [&](int64_t text_bytes) {
    return resolve(fixed, planned ? plan_run(work, text_bytes, fixed) : Choices());
  };

  const std::optional<DataFolder> prepared = prepared_input(settings);
  const DataFolder data = prepared.value_or(run.staging());
  if (!prepared) std::cerr << prepare_text(settings, data, settings_for).text();
  const TokenHeader tokens = TokenFile(data.train()).header();
  if (prepared || chosen.tokenizer || chosen.init) {
    check_vocab_size(chosen, tokens.vocab_size);
    fixed.model.vocab_size = tokens.vocab_size;
  }
  settings = settings_for(tokens.text_bytes);
  const PrepareSettings as_prepared{
      .strip_diacritics = Tokenizer::load(data.tokenizer()).normalizer().strip_diacritics,
      .keep_duplicates = JsonFile(data.report()).get<bool>("repeats_kept")};
  if (prepared) check_nothing_to_prepare(settings, as_prepared);
  settings.text.strip_diacritics = as_prepared.strip_diacritics;
  settings.text.keep_duplicates = as_prepared.keep_duplicates;

  if (!chosen.model.vocab_size) settings.model.vocab_size = tokens.vocab_size;
  check_data(settings, data, tokens);
  check_resources(settings, machine, ranks);
  if (planned) {
    note("Chose the settings for a {}-minute run on {:.1f} MB of text.", settings.schedule.minutes,
         tokens.text_bytes / 1e6);
  }
  run.start(settings, data);
}

}  // namespace

int64_t open_run(RunFolder& run, RunRequest request, int64_t ranks) {
  make_paths_absolute(request.file);
  make_paths_absolute(request.flags);
  if (run.is_run() && !request.resume && !request.overwrite) {
    throw UserError(
        "{} already holds a run. Go on with --resume, replace it with --overwrite, or "
        "choose another folder.",
        run.root().string());
  }
  if (run.is_run() && request.resume) {
    std::optional<Progress> progress = run.latest_checkpoint();
    if (!progress && run.state() == RunState::finished) progress = run.logged_progress();
    if (progress) {
      resume_run(run, overlay(request.file, request.flags), *progress, ranks);
      return progress->step;
    }
    if (run.has_model()) {
      throw UserError(
          "cannot resume {0}: it has no checkpoint, and starting afresh would delete its model. "
          "Start a new run with --init {0}, or replace this one with --overwrite.",
          run.root().string());
    }
    // It was killed before its first checkpoint, so there is nothing to lose.
    if (!request.file.text.paths && !request.flags.text.paths) {
      request.file = overlay(read_config(run.config()), request.file);
    }
  }
  start_run(run, request, ranks);
  return 0;
}

void check_resources(const Settings& settings, const Machine& machine, int64_t ranks) {
  if (settings.step.sequences() < ranks) {
    throw UsageError("{} processes cannot share a step of {} sequences. Raise --batch-size.", ranks,
                     settings.step.sequences());
  }
  const double needed = training_memory(settings.model, settings.step, machine.backend);
  if (machine.device.is_cpu() && needed > memory_limit()) {
    throw UserError(
        "training needs about {:.1f} GB of memory, and this computer or job has {:.1f} GB. Lower "
        "--width, --layers, --context or --batch-size.",
        needed / 1e9, memory_limit() / 1e9);
  }
}

std::optional<DataFolder> prepared_input(const Settings& settings) {
  if (std::ranges::none_of(settings.text.paths, is_prepared)) return std::nullopt;
  if (settings.text.paths.size() == 1) return DataFolder{settings.text.paths[0]};
  throw UsageError(
      "prepared data cannot be mixed with other input. Prepare all the text together.");
}

}  // namespace intibah
