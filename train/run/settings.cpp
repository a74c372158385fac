#include "train/run/settings.h"

#include <absl/strings/charconv.h>
#include <absl/strings/str_join.h>

namespace intibah {
namespace {

auto parse_number(const std::string& text, std::integral auto& value) {
  return std::from_chars(text.data(), text.data() + text.size(), value);
}

// The standard library's needs macOS 26.
auto parse_number(const std::string& text, double& value) {
  return absl::from_chars(text.data(), text.data() + text.size(), value);
}

// CLI11's own conversion would read 010 as eight, and let nan through a range.
template <typename Number>
void bind_number(Setting& setting, Number& value, Number least, Number most) {
  setting.type = Setting::Type::literal;
  setting.get = [&value] { return Strings{std::format("{}", value)}; };
  setting.set = [&value, least, most, name = setting.name](const std::string& text) {
    const auto [stop, error] = parse_number(text, value);
    if (error == std::errc() && *stop == 0 && value >= least && value <= most) return;
    throw UsageError("--{} takes a {}number from {} to {}, not '{}'.", name,
                     std::is_integral_v<Number> ? "whole " : "", least, most, text);
  };
}

// The settings that follow from others unless somebody chose them, each with those others.
const std::map<std::string, Strings>& sources_of_derived() {
  static const std::map<std::string, Strings> sources{{"heads", {"width"}},
                                                      {"feed-forward", {"width"}},
                                                      {"learning-rate", {"optimizer", "init"}},
                                                      {"steps", {"minutes", "max-epochs"}},
                                                      {"weight-decay", {"steps", "minutes"}}};
  return sources;
}

// A derived value and its sources, as in {"heads 2", "width 128"}. A config keeps this under
// "derived.heads", so an edit of either can be seen.
Strings derivation(const Choices& all, const std::string& name) {
  Strings values{name + ' ' + value_text(all, name)};
  for (const std::string& source : sources_of_derived().at(name))
    values.push_back(source + ' ' + value_text(all, source));
  return values;
}

}  // namespace

Setting::Setting(std::string name, std::string help, bool& value)
    : name(std::move(name)), help(std::move(help)), type(Type::literal) {
  get = [&value] { return Strings{value ? "true" : "false"}; };
  set = [&value, flag = this->name](const std::string& text) {
    if (text != "true" && text != "false")
      throw UsageError("--{} takes true or false, not '{}'.", flag, text);
    value = text == "true";
  };
}

Setting::Setting(std::string name, std::string help, std::string& value, std::string placeholder)
    : name(std::move(name)), help(std::move(help)), placeholder(std::move(placeholder)) {
  get = [&value] { return Strings{value}; };
  set = [&value](const std::string& text) { value = text; };
}

Setting::Setting(std::string name, std::string help, Strings& values, std::string placeholder)
    : name(std::move(name)),
      help(std::move(help)),
      placeholder(std::move(placeholder)),
      type(Type::list) {
  get = [&values] { return values; };
  set = [&values](const std::string& text) { values.push_back(text); };
}

Setting::Setting(std::string name, std::string help, int64_t& value, int64_t least, int64_t most)
    : name(std::move(name)), help(std::move(help)), placeholder("N") {
  bind_number(*this, value, least, most);
}

Setting::Setting(std::string name, std::string help, double& value, double least, double most)
    : name(std::move(name)), help(std::move(help)), placeholder("X") {
  bind_number(*this, value, least, most);
}

std::vector<Setting> reading_settings(ReadSettings& s) {
  return {{"encoding", "Of files without a byte-order mark", s.encoding, "NAME"},
          {"format", "Of all files, whatever their names", s.format},
          {"delimiter", "Between a table's cells [as its first row shows]", s.delimiter, "C"},
          {"field", "A table's text: a name, a.b or a number. Repeatable [text]", s.fields, "NAME"},
          {"split-on", "What ends a document in a text file", s.split_on},
          {"separator", "Text that ends a document [<|endoftext|>]", s.separator, "STRING"},
          {"remove", "Delete its matches within each line. Repeatable", s.removals, "REGEX"}};
}

std::vector<Setting> machine_settings(MachineSettings& s) {
  return {{"threads", "CPU threads [one a core]", s.threads, 0, 1024},
          {"device", "Where to compute", s.device},
          {"kernels", "The fast code or the plain formulas", s.kernels}};
}

std::vector<Setting> all_settings(Settings& s) {
  constexpr int64_t kMostSteps = 1'000'000'000;
  std::vector<Setting> all;
  const auto add = [&](Group group, const std::vector<Setting>& settings) {
    for (const Setting& setting : settings) all.emplace_back(setting).group = group;
  };
  add(Group::main,
      {{"text", "Files, folders, - for standard input, or prepared data", s.text.paths, "PATH"},
       {"minutes", "Train for this long [5]", s.schedule.minutes, 0, 1e6},
       {"steps", "Or for this many steps", s.schedule.steps, 0, kMostSteps},
       {"init", "Fine-tune this model, with its tokenizer", s.init, "MODEL"},
       {"val", "Validation text. Repeatable [a part of the text]", s.text.val_paths, "PATH"},
       {"preset", "A fixed size and length", s.preset, "tiny|small|base"},
       {"seed", "The source of all randomness", s.step.seed, 0, INT64_MAX}});
  add(Group::reading, reading_settings(s.text.reading));
  add(Group::cleaning,
      {{"strip-diacritics", "Remove vowel marks, here and in prompts", s.text.strip_diacritics},
       {"keep-duplicates", "Keep repeated documents and lines", s.text.keep_duplicates},
       {"vocab-size", "Pieces in the tokenizer [to suit the text]", s.model.vocab_size, 1,
        kLargestSize},
       {"tokenizer", "Use this tokenizer instead of learning one", s.tokenizer, "MODEL"}});
  add(Group::model,
      {{"layers", "Blocks of attention and feed-forward [planned]", s.model.layers, 1, 1024},
       {"width", "Numbers for each token [planned]", s.model.width, 1, kLargestSize},
       {"heads", "In each layer [planned]", s.model.heads, 1, kLargestSize},
       {"feed-forward", "The hidden width [8/3 of --width]", s.model.feed_forward, 1, kLargestSize},
       {"context", "Tokens that the model reads at once [planned]", s.model.context, 1,
        kLargestSize},
       {"positions", "How the model knows the tokens' order", s.model.positions},
       {"attention", "The kind of attention", s.model.attention},
       {"window", "Keys that a query sees in window attention", s.model.window, 1, kLargestSize}});
  OptimizerSettings& optimizer = s.step.optimizer;
  add(Group::training,
      {{"batch-size", "Sequences in a batch [planned]", s.step.batch_size, 1, 1 << 20},
       {"accumulate", "Batches in a step", s.step.accumulate, 1, 1 << 16},
       {"max-epochs", "End a timed run after so many [16; with --init, 4]", s.schedule.max_epochs,
        0, 1e6},
       {"optimizer", "For the blocks' matrices", optimizer.kind},
       {"learning-rate", "Their peak rate [0.02; with adamw, 0.003; with --init, a quarter]",
        optimizer.learning_rate, 0, 1e30},
       {"weight-decay", "How fast matrices shrink [planned]", optimizer.weight_decay, 0, 100},
       {"dropout", "The share of attention weights dropped", s.step.dropout, 0, 0.99},
       {"clip", "The gradient's largest norm; 0 for no limit", s.step.clip, 0, 1e30},
       {"softmax", "Score all pieces in a step, or a sample", s.step.embeddings.softmax},
       {"rows", "Whether pieces share vectors by their letters", s.step.embeddings.sharing}});
  add(Group::saving, {{"eval-every", "Steps between validations [a tenth of the run, or a fifth]",
                       s.schedule.eval_every, 0, kMostSteps},
                      {"checkpoint-every", "Steps between checkpoints [two minutes]",
                       s.schedule.checkpoint_every, 0, kMostSteps},
                      {"keep-checkpoints", "How many recent ones stay [3, and 1 at the end]",
                       s.schedule.keep_checkpoints, 0, kMostSteps},
                      {"snapshot-ratio", "Keep the model at steps N, N², N³...; 0 keeps none",
                       s.schedule.snapshot_ratio, 0, kMostSteps}});
  add(Group::machine, machine_settings(s.machine));
  add(Group::machine,
      {{"precision", "Of matmuls [the fastest on this hardware]", s.machine.precision}});
  return all;
}

Choices overlay(Choices lower, const Choices& upper) {
  if (upper.contains("steps") || upper.contains("minutes")) {  // Either replaces both.
    for (const char* name : {"steps", "minutes", "derived.steps"}) lower.erase(name);
  }
  for (const auto& [name, value] : upper) {
    lower[name] = value;
    if (!upper.contains("derived." + name)) lower.erase("derived." + name);
  }
  for (const auto& [name, sources] : sources_of_derived()) {
    const auto recorded = lower.find("derived." + name);
    const Strings now = derivation(as_choices(parse_settings(lower)), name);
    if (recorded == lower.end() || recorded->second == now) continue;
    // If the value itself was edited, it is now a choice. Otherwise it is out of date.
    if (!recorded->second.empty() && recorded->second[0] == now[0]) lower.erase(name);
    lower.erase(recorded);
  }
  return lower;
}

Choices with_preset(const Choices& chosen) {
  if (!chosen.contains("preset")) return chosen;
  const std::string name = value_text(chosen, "preset");
  const auto file = embedded_files().find("configs/" + name + ".toml");
  if (file == embedded_files().end())
    throw UsageError("--preset takes tiny|small|base, not '{}'.", name);
  return overlay(parse_config(file->second, name), chosen);
}

Settings parse_settings(const Choices& choices) {
  Settings settings;
  for (const Setting& setting : all_settings(settings)) {
    if (!choices.contains(setting.name)) continue;
    std::ranges::for_each(choices.at(setting.name), setting.set);
    if (choices.contains("derived." + setting.name)) settings.derived.insert(setting.name);
  }
  return settings;
}

Choices as_choices(Settings settings) {
  Choices all;
  for (const Setting& setting : all_settings(settings)) all[setting.name] = setting.get();
  for (const auto& [name, sources] : sources_of_derived()) {
    if (settings.derived.contains(name)) all["derived." + name] = derivation(all, name);
  }
  return all;
}

std::string value_text(const Choices& choices, const std::string& name) {
  const std::string text = absl::StrJoin(choices.at(name), " ");
  return text.empty() ? "none" : text;
}

Strings differences(Settings first, const Settings& second) {
  const Choices other = as_choices(second);
  Strings names;
  for (const Setting& setting : all_settings(first)) {
    if (setting.get() != other.at(setting.name)) names.push_back(setting.name);
  }
  return names;
}

bool may_change_on_resume(const std::string& name) {
  Settings any;
  return std::ranges::any_of(all_settings(any), [&](const Setting& setting) {
    return setting.name == name &&
           (setting.group == Group::saving || setting.group == Group::machine);
  });
}

}  // namespace intibah
