// Resolves the settings of a new run, and prepares its text.
#include <iostream>

#include "base/json.h"
#include "base/terminal.h"
#include "train/plan.h"
#include "train/run/run.h"
#include "train/run/text.h"

namespace intibah {
namespace {

// `choices` with the shape of the model to be fine-tuned. Refuses another shape.
Choices with_inherited_shape(Choices choices, const Choices& from_user, const std::string& init) {
  Settings base{.model = read_model_config(model_folder(init)).shape};
  const Choices canonical = as_choices(parse_settings(choices));
  for (const Setting& setting : all_settings(base)) {
    const std::string& name = setting.name;
    if (setting.group != Group::model) continue;
    const bool may_change = name == "attention" || name == "window" ||
                            (name == "context" && base.model.positions != Positions::learned);
    if (!choices.contains(name)) {
      choices[name] = setting.get();
    } else if (!may_change && canonical.at(name) != setting.get()) {
      throw UsageError(
          "{} has {} = {}, and --init cannot change it to another shape. Leave out --{}.", init,
          name, setting.get()[0], from_user.contains(name) ? name : "preset");
    }
  }
  return choices;
}

// A setting with no effect is an error as a flag. In a file, which may serve other runs, it warns.
void check_nothing_is_ignored(const RunRequest& request, const Settings& settings) {
  const auto check = [&](const char* name, bool skip_warning, std::string_view reason) {
    if (request.flags.contains(name))
      throw UsageError("--{} has no effect {}. Leave it out.", name, reason);
    if (request.file.contains(name) && !skip_warning)
      warn("in the config file, {} has no effect {}.", name, reason);
  };
  if (settings.model.attention != AttentionKind::window)
    check("window", settings.model.window == ModelConfig().window, "without --attention window");
  if (settings.schedule.steps > 0) {
    const bool is_timed = settings.schedule.minutes > 0;  // As a finished run's config may be.
    check("max-epochs", is_timed || settings.schedule.max_epochs == Schedule().max_epochs,
          "on a number of steps, only on a timed run");
    if (is_timed) check("minutes", settings.derived.contains("steps"), "beside a number of steps");
  }
  const auto preset = request.flags.find("preset");
  if (preset == request.flags.end() ||
      (request.file.contains("preset") && request.file.at("preset") == preset->second))
    return;
  const auto is_set = [&](const auto& entry) {
    return entry.first == "preset" || request.file.contains(entry.first);
  };
  if (std::ranges::all_of(with_preset({*preset}), is_set))
    check("preset", true, "beside a config that has every setting of the preset");
}

// Gives each setting that nobody chose its value from the plan.
Settings with_plan(Settings settings, const Choices& choices, double work,
                   const TokenHeader& text) {
  const auto plan = [&](const char* name, auto& value, auto planned) {
    if (choices.contains(name)) return;
    value = planned;
    settings.derived.insert(name);
  };
  ModelConfig& model = settings.model;
  OptimizerSettings& optimizer = settings.step.optimizer;
  plan("vocab-size", model.vocab_size, text.vocab_size);
  if (settings.init.empty()) {
    const Size size = planned_size(work, text);
    plan("layers", model.layers, size.layers);
    plan("width", model.width, size.width);
    plan("context", model.context, size.context);
    plan("batch-size", settings.step.batch_size, size.batch_size);
    plan("heads", model.heads, planned_heads(model.width));
    plan("feed-forward", model.feed_forward, planned_feed_forward(model.width));
    plan("weight-decay", optimizer.weight_decay,
         planned_weight_decay(work, text.count, model, settings.step, settings.schedule));
  } else {
    plan("max-epochs", settings.schedule.max_epochs, 4);
  }
  plan("learning-rate", optimizer.learning_rate,
       default_learning_rate(optimizer.kind) * (settings.init.empty() ? 1 : kFineTuningRate));
  model.check();
  return settings;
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

}  // namespace

void start_run(RunFolder& run, const RunRequest& request, int64_t ranks) {
  const Choices from_user = choices_of(request);
  Choices choices = with_preset(from_user);
  if (choices.contains("init"))
    choices = with_inherited_shape(choices, from_user, value_text(choices, "init"));
  if (!choices.contains("steps") && !choices.contains("minutes")) choices["minutes"] = {"5"};
  Settings settings = parse_settings(choices);
  Schedule& schedule = settings.schedule;
  if (settings.text.paths.empty())
    throw UsageError("name the text to train on: files, folders, - or prepared data.");
  if (schedule.steps == 0 && schedule.minutes == 0)
    throw UsageError("a run needs a length. Give --steps or --minutes above 0.");
  if (settings.model.attention == AttentionKind::linear && settings.step.dropout > 0)
    throw UsageError(
        "linear attention never forms the weights that --dropout drops. Leave one out.");
  check_nothing_is_ignored(request, settings);
  settings.derived.erase("steps");
  if (schedule.steps > 0) schedule.minutes = 0;

  Strings inputs = settings.text.paths;
  inputs.insert(inputs.end(), settings.text.val_paths.begin(), settings.text.val_paths.end());
  if (!settings.init.empty()) inputs.push_back(model_folder(settings.init));
  run.check_replaceable(inputs);

  Machine machine = start_machine(settings.machine);
  if (!choices.contains("precision"))
    settings.machine.precision = machine.backend.precision = default_precision(machine);
  if (request.flags.contains("precision") &&
      machine.backend.precision != settings.machine.precision)
    throw UsageError("--precision int16 needs the CPU and --kernels fused. Leave it out.");
  const double work = affordable_work(schedule, machine, ranks);
  // Preparing may take minutes, so a shape that would fail on the least text is refused first.
  if (choices.contains("width"))
    check_resources(with_plan(settings, choices, work, {.count = 1, .vocab_size = 1}), machine,
                    /*ranks=*/1);

  const std::optional<DataFolder> prepared = prepared_input(settings);
  const DataFolder data = prepared.value_or(run.staging());
  if (!prepared) std::cerr << prepare_text(from_user, data.root).text();
  const TokenHeader tokens = TokenFile(data.train()).header();
  const PrepareSettings as_prepared{
      .strip_diacritics = Tokenizer::load(data.tokenizer()).normalizer().strip_diacritics,
      .keep_duplicates = JsonFile(data.report()).get<bool>("repeats_kept")};
  if (prepared) {
    check_vocab_size(from_user, tokens.vocab_size);
    check_nothing_to_prepare(settings, as_prepared);
  }
  settings.text.strip_diacritics = as_prepared.strip_diacritics;
  settings.text.keep_duplicates = as_prepared.keep_duplicates;
  if (!from_user.contains("vocab-size"))
    choices.erase("vocab-size");  // The tokenizer outranks a preset.

  settings = with_plan(settings, choices, work, tokens);
  check_data(settings, data, tokens);
  check_resources(settings, machine, ranks);
  if (!settings.init.empty()) warn_if_learnt(settings.init, data);
  run.start(settings, data);
}

Choices choices_of(const RunRequest& request) {
  Choices from_user = overlay(request.file, request.flags);
  for (const char* name : {"text", "val", "tokenizer", "init"}) {
    if (!from_user.contains(name)) continue;
    for (std::string& path : from_user[name]) {
      if (path.empty()) throw UsageError("a path is empty. Name a file or a folder.");
      if (path != "-") path = real_path(path);
    }
  }
  return from_user;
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
