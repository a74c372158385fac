#include "cli/settings.h"

#include "base/embedded.h"
#include "cli/model.h"
#include "cli/progress.h"

namespace intibah {
namespace {

constexpr int64_t kMostSteps = 1'000'000'000;

Options shape_options(ModelConfig& model) {
  return {
      number("layers", model.layers, 1, 1024, "Blocks of attention and feed-forward"),
      number("width", model.width, 1, kLargestSize, "Numbers for each token"),
      number("heads", model.heads, 1, kLargestSize, "In each layer; one for each 64 of --width"),
      number("feed-forward", model.feed_forward, 1, kLargestSize,
             "The hidden width, 8/3 of --width"),
      number("context", model.context, 1, kLargestSize, "Tokens that the model reads at once"),
      choice("positions", model.positions, names_of(model.positions),
             "How tokens learn their place"),
      choice("attention", model.attention, names_of(model.attention), "The kind of attention"),
      number("window", model.window, 1, kLargestSize,
             "Keys that a query sees in window attention")};
}

Options training_options(TrainSettings& train) {
  StepSettings& step = train.step;
  return {number("steps", train.steps, 0, kMostSteps, "Train for this many steps"),
          number("minutes", train.minutes, 0, 1e6, "Or for about this long [5]"),
          number("max-epochs", train.max_epochs, 0, 1e6,
                 "With --minutes, end by this many passes over the text"),
          number("batch-size", step.batch_size, 1, 1 << 20, "Sequences in a batch"),
          number("accumulate", step.accumulate, 1, 1 << 16, "Batches in a step"),
          choice("optimizer", step.optimizer.kind, names_of(step.optimizer.kind),
                 "For the blocks' matrices"),
          number("learning-rate", step.optimizer.learning_rate, 0, 1e30, "Their peak rate"),
          number("weight-decay", step.optimizer.weight_decay, 0, 100, "How fast matrices shrink"),
          number("dropout", step.dropout, 0, 0.99, "The share of attention weights dropped"),
          number("clip", step.clip, 0, 1e30, "The gradient's largest norm; 0 for no limit"),
          number("eval-every", train.eval_every, 0, kMostSteps,
                 "Steps between validations [a tenth of the run]"),
          number("checkpoint-every", train.checkpoint_every, 0, kMostSteps,
                 "Steps between checkpoints [the same, at most 1000]"),
          number("keep-checkpoints", train.keep_checkpoints, 1, kMostSteps,
                 "How many recent ones stay, beside the best")};
}

Given preset_values(const std::string& name) {
  const auto found = embedded_files().find("configs/" + name + ".toml");
  if (found == embedded_files().end())
    throw UsageError("--preset takes tiny|small|base, not '{}'.", name);
  return parse_toml(found->second, RunSettings().options(), name);
}

// The shape of the model to go on from. Refuses what `given` would change in its weights' meaning.
Given inherited_shape(const std::string& init, const Given& given) {
  ModelConfig config = load_model(model_folder(init)).gpt->config();
  Given shape;
  for (const Option& option : shape_options(config)) {
    const Strings& value = shape[option.name] = option.get();
    const bool free = option.name == "attention" || option.name == "window" ||
                      (option.name == "context" && config.positions != Positions::learned);
    if (!free && given.contains(option.name) && given.at(option.name) != value) {
      throw UsageError("{} has {} = {}, which --init cannot change. Leave out --{}.", init,
                       option.name, value[0], option.name);
    }
  }
  return shape;
}

}  // namespace

Options RunSettings::text_options() {
  return Options{list("text", text.paths, "PATH", "Files, folders or - for standard input")
                     .positional(),
                 list("val", text.val_paths, "PATH",
                      "Validation text. Repeatable [a part of the text]")} +
         reading_options(text.reading) +
         Options{
             flag("strip-diacritics", text.strip_diacritics,
                  "Remove vowel marks, here and in prompts"),
             flag("keep-duplicates", text.keep_duplicates, "Keep repeated documents and lines"),
             intibah::text("preset", preset, "tiny|small|base", "A model size and its settings"),
             number("vocab-size", model.vocab_size, 1, kLargestSize, "Pieces in the tokenizer"),
             intibah::text("tokenizer", tokenizer, "MODEL",
                           "Use this tokenizer instead of learning one"),
             number("seed", train.step.seed, 0, INT64_MAX, "The source of all randomness")};
}

Options RunSettings::options() {
  return text_options() +
         Options{
             intibah::text("init", init, "MODEL", "Go on from this model, with its tokenizer")} +
         shape_options(model) + training_options(train) + machine_options(machine);
}

Given overlay(Given lower, const Given& upper) {
  if (upper.contains("steps") || upper.contains("minutes")) {
    lower.erase("steps");
    lower.erase("minutes");
  }
  for (const auto& [name, values] : upper) lower[name] = values;
  return lower;
}

RunSettings resolve(const Given& given, const Given& plan) {
  Given all = overlay({{"minutes", {"5"}}}, plan);
  if (given.contains("preset")) all = overlay(all, preset_values(given.at("preset")[0]));
  if (given.contains("width")) all.erase("heads");
  if (given.contains("init")) all = overlay(all, inherited_shape(given.at("init")[0], given));
  all = overlay(all, given);

  RunSettings settings;
  assign(settings.options(), all);
  ModelConfig& model = settings.model;
  StepSettings& step = settings.train.step;
  if (!all.contains("heads")) model.heads = model.width % 64 == 0 ? model.width / 64 : 1;
  if (!all.contains("feed-forward")) model.feed_forward = default_feed_forward(model.width);
  if (!all.contains("learning-rate")) {
    step.optimizer.learning_rate = default_learning_rate(step.optimizer.kind);
  }
  model.check();
  if (settings.train.steps == 0 && settings.train.minutes == 0) {
    throw UsageError("a run needs a length. Give --steps or --minutes above 0.");
  }
  if (model.attention == AttentionKind::linear && step.dropout > 0) {
    throw UsageError(
        "linear attention never forms the weights that --dropout drops. Leave one out.");
  }
  return settings;
}

Given read_config(const fs::path& path) {
  return parse_toml(read_file(path), RunSettings().options(), path);
}

PrepareReport prepare_text(const RunSettings& settings, const fs::path& folder,
                           const std::function<int64_t(int64_t)>& vocab_size) {
  PrepareSettings text = settings.text;
  const std::string& source = settings.tokenizer.empty() ? settings.init : settings.tokenizer;
  if (!source.empty()) text.tokenizer = load_tokenizer(source);
  text.vocab_size = vocab_size;
  text.seed = settings.train.step.seed;
  text.threads = settings.machine.threads > 0 ? settings.machine.threads : at::get_num_threads();
  ProgressBar bar;
  return prepare(text, folder,
                 [&](std::string_view stage, double share) { bar.show(share, stage); });
}

}  // namespace intibah
