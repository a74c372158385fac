// Checks the settings of a new run, prepares its text, and plans what nobody chose.
#include <iostream>

#include "base/json.h"
#include "base/machine.h"
#include "base/terminal.h"
#include "experiment/learnt.h"
#include "experiment/preparing.h"
#include "experiment/run.h"
#include "train/plan.h"

namespace intibah {
namespace {

// Gives `settings` the shape of the model to be fine-tuned, and refuses another shape.
void inherit_shape(Settings& settings) {
  Settings base{.model = read_model_config(model_folder(settings.init)).shape};
  for (const Setting& setting : all_settings(base)) {
    const std::string& name = setting.name;
    if (setting.group != Group::model) continue;
    const bool may_change = name == "attention" || name == "window" ||
                            (name == "context" && base.model.positions != Positions::learned);
    if (!settings.is_given(name)) {
      copy_setting(settings, base, name);
    } else if (!may_change && value_text(settings, name) != value_text(base, name)) {
      throw UsageError(
          "{} has {} = {}, and --init cannot change it to another shape. Leave out {}.",
          settings.init, name, value_text(base, name), settings.as_given(name));
    }
  }
}

void check_can_train(const Settings& settings) {
  if (settings.text.paths.empty())
    throw UsageError("name the text to train on: files, folders, - or prepared data.");
  if (settings.schedule.steps == 0 && settings.schedule.minutes == 0)
    throw UsageError("a run needs a length. Give --steps or --minutes above 0.");
  if (settings.model.attention == AttentionKind::linear && settings.step.dropout > 0)
    throw UsageError(
        "linear attention never forms the weights that --dropout drops. Leave one out.");
}

// A setting with no effect is an error as a flag. In a file, which may serve other runs, it warns.
void check_nothing_is_ignored(const Settings& settings, const Machine& machine) {
  const auto check = [&](const char* name, std::string_view reason) {
    if (!settings.is_chosen(name)) return;
    if (settings.sources.at(name) == Source::flag)
      throw UsageError("--{} has no effect {}. Leave it out.", name, reason);
    warn("in the config file, {} has no effect {}.", name, reason);
  };
  if (settings.model.attention != AttentionKind::window)
    check("window", "without --attention window");
  if (settings.schedule.steps > 0) check("max-epochs", "on a number of steps, only on a timed run");
  if (settings.schedule.steps > 0) check("minutes", "beside a number of steps");
  if (machine.backend.precision != settings.machine.precision)
    check("precision", "as int16, which needs the CPU and --kernels fused");
  const auto is_from_preset = [](const auto& entry) { return entry.second == Source::preset; };
  if (std::ranges::none_of(settings.sources, is_from_preset))
    check("preset", "when each of its settings is chosen");
}

// Prepared data has been read and cleaned already, so the settings may only describe it.
void describe_prepared(Settings& settings, const DataFolder& data, int64_t vocab_size) {
  if (settings.is_chosen("vocab-size")) check_vocab_size(settings, vocab_size);
  Settings actual = settings;
  actual.text = {
      .paths = settings.text.paths,
      .strip_diacritics = Tokenizer::load(data.tokenizer()).normalizer().strip_diacritics,
      .keep_duplicates = JsonFile(data.report()).get<bool>("repeats_kept")};
  actual.tokenizer.clear();
  for (const std::string& name : differences(settings, actual)) {
    // The data may have been cleaned in a way that was not asked for.
    if (!settings.is_given(name) || value_text(settings, name) == "false") continue;
    throw UsageError(
        "{} cannot change {}, which is already prepared. Leave it out, or give the text.",
        settings.as_given(name), settings.text.paths[0]);
  }
  settings = actual;
}

// Gives each setting that is left open its value from the plan.
Settings with_plan(Settings settings, const TokenHeader& text, int64_t ranks) {
  const auto plan = [&](const char* name, auto& value, auto planned) {
    if (!settings.is_given(name)) value = planned;
  };
  ModelConfig& model = settings.model;
  OptimizerSettings& optimizer = settings.step.optimizer;
  const bool is_fine_tuning = !settings.init.empty();
  if (!settings.is_chosen("vocab-size")) model.vocab_size = text.vocab_size;
  const auto plan_batch = [&](int64_t usual) {
    const int64_t best = planned_batch_size(usual, text.count, model.context, settings.schedule);
    const int64_t least = std::min(ranks, usual);  // Each rank needs a sequence.
    plan("batch-size", settings.step.batch_size, std::max(best, least));
  };
  if (is_fine_tuning) {
    plan("max-epochs", settings.schedule.max_epochs, 4);
    plan_batch(StepSettings().batch_size);
  } else {
    const Size size = planned_size(settings.plan.work, text);
    plan("layers", model.layers, size.layers);
    plan("width", model.width, size.width);
    plan("context", model.context, size.context);
    plan_batch(size.batch_size);
    plan("heads", model.heads, planned_heads(model.width));
    plan("feed-forward", model.feed_forward,
         settings.is_given("width") ? planned_feed_forward(model.width) : size.feed_forward);
    plan("rows", settings.step.embeddings.sharing,
         planned_sharing(settings.plan.work, text.count, model, settings.step, settings.schedule));
  }
  plan("learning-rate", optimizer.learning_rate,
       default_learning_rate(optimizer.kind) * (is_fine_tuning ? kFineTuningRate : 1));
  plan("weight-decay", optimizer.weight_decay,
       planned_weight_decay(settings.plan.work, text.count, model, settings.step,
                            settings.schedule));
  model.check();
  return settings;
}

// The clock decided how much work and how many steps a timed run got. For the same choices and the
// same text, its config has both, and so repeats it.
Settings with_plan_or_repeat(Settings settings, const Config& file, const DataFolder& data,
                             int64_t ranks) {
  settings.plan.key = plan_key(settings, data.checksum());
  const bool repeats = file.plan.key == settings.plan.key && file.plan.work > 0;
  if (repeats) settings.plan.work = file.plan.work;
  settings = with_plan(settings, TokenFile(data.train()).header(), ranks);
  if (repeats && settings.schedule.steps == 0)
    settings.schedule.steps = settings_of(file).schedule.steps;
  return settings;
}

void note_changes_of_plan(const Settings& settings, const Config& file) {
  const Settings before = settings_of(file);
  for (const std::string& name : differences(before, settings)) {
    if (!file.planned.contains(name) || settings.is_chosen(name)) continue;
    const bool follows_clock = name == "steps" && settings.schedule.steps == 0;
    note("Planned     {} {}, where the config has {}", name,
         follows_clock ? "by the clock" : value_text(settings, name), value_text(before, name));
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

void start_run(RunFolder& run, Settings settings, const Config& file, int64_t ranks) {
  Schedule& schedule = settings.schedule;
  if (!settings.is_given("steps") && !settings.is_given("minutes")) schedule.minutes = 5;
  if (!settings.init.empty()) inherit_shape(settings);
  if (!settings.is_given("precision"))
    settings.machine.precision = default_precision(find_machine(settings.machine));
  const Machine machine = find_machine(settings.machine);
  check_can_train(settings);
  check_nothing_is_ignored(settings, machine);
  if (schedule.steps > 0) {
    schedule.minutes = 0;
    settings.sources.erase("minutes");
  }

  Strings inputs = settings.text.paths;
  inputs.insert(inputs.end(), settings.text.val_paths.begin(), settings.text.val_paths.end());
  if (!settings.init.empty()) inputs.push_back(model_folder(settings.init));
  run.check_replaceable(inputs);

  settings.plan.work = affordable_work(schedule, machine, ranks);
  // Preparing may take minutes, so a shape that would fail on the least text is refused first.
  if (settings.is_given("width"))
    check_resources(with_plan(settings, {.count = 1, .vocab_size = 1}, ranks), machine,
                    /*ranks=*/1);

  const std::optional<DataFolder> prepared = prepared_input(settings);
  const DataFolder data = prepared.value_or(run.staging());
  if (!prepared) std::cerr << prepare_text(settings, data.root).text();
  const TokenHeader tokens = TokenFile(data.train()).header();
  if (prepared) describe_prepared(settings, data, tokens.vocab_size);
  settings.text.strip_diacritics = Tokenizer::load(data.tokenizer()).normalizer().strip_diacritics;

  settings = with_plan_or_repeat(settings, file, data, ranks);
  check_data(settings, data, tokens);
  check_resources(settings, machine, ranks);
  note_changes_of_plan(settings, file);
  if (!settings.init.empty()) warn_if_learnt(settings.init, data);
  run.start(settings, data);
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

}  // namespace intibah
