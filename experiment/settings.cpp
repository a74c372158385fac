#include "experiment/settings.h"

#include <absl/strings/charconv.h>
#include <absl/strings/str_join.h>

#include "experiment/config.h"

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

Setting setting_named(Settings& settings, const std::string& name) {
  const std::vector<Setting> all = all_settings(settings);
  return all.at(std::ranges::find(all, name, &Setting::name) - all.begin());
}

// Sets what no stronger source has. Either of --steps and --minutes replaces both.
void lay_under(Settings& settings, const Choices& choices, Source source) {
  const bool has_length = settings.is_given("steps") || settings.is_given("minutes");
  for (const Setting& setting : all_settings(settings)) {
    const std::string& name = setting.name;
    if (!choices.contains(name) || settings.is_given(name)) continue;
    if (has_length && is_length(name)) continue;
    std::ranges::for_each(choices.at(name), setting.set);
    settings.sources[name] = source;
  }
}

Choices preset_named(const std::string& name) {
  const auto file = embedded_files().find("configs/" + name + ".toml");
  if (file == embedded_files().end())
    throw UsageError("--preset takes tiny|small|base, not '{}'.", name);
  return parse_config(file->second, name).chosen;
}

// So that a record of it means the same from any folder.
void make_absolute(std::string& path) {
  if (path.empty()) throw UsageError("a path is empty. Name a file or a folder.");
  if (path != "-") path = real_path(path);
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

Setting::Setting(const OptionSpec& spec, ModelOptions& options)
    : name(spec.name),
      help(spec.help),
      placeholder(spec.choices.empty() ? "X" : absl::StrJoin(spec.choices, "|")),
      type(spec.choices.empty() ? Type::literal : Type::text) {
  get = [&options, name = name] { return Strings{options.text(name)}; };
  set = [&options, name = name](const std::string& text) { options.set(name, text); };
}

std::vector<Setting> reading_settings(ReadSettings& s) {
  return {{"encoding", "Of files without a byte-order mark", s.encoding, "NAME"},
          {"format", "Of all files, whatever their names", s.format},
          {"delimiter", "Between a table's cells [as its first row shows]", s.delimiter, "C"},
          {"field", "A table's text: a name, a.b or a number. Repeatable [text]", s.fields, "NAME"},
          {"split-on", "What ends a document in a text file", s.split_on},
          {"separator", "Text that ends a document [<|endoftext|>]", s.separator, "STRING"},
          {"unescape", "Turn &quot;, &#91; and the like into their characters", s.unescape},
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
    for (Setting setting : settings) {
      setting.group = group;
      all.push_back(setting);
    }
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
       {"feed-forward", "The hidden width [8/3 of --width, or planned]", s.model.feed_forward, 1,
        kLargestSize},
       {"context", "Tokens that the model reads at once [planned]", s.model.context, 1,
        kLargestSize},
       {"positions", "How the model knows the tokens' order", s.model.positions},
       {"attention", "The kind of attention", s.model.attention},
       {"window", "Keys that a query sees in window attention", s.model.window, 1, kLargestSize}});
  for (const OptionSpec& spec : declared_options()) add(Group::model, {{spec, s.model.options}});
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
       {"rows", "What pieces share: nothing, letters, or counts too [planned]",
        s.step.embeddings.sharing}});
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

std::string Settings::as_given(const std::string& name) const {
  if (sources.at(name) == Source::preset) return as_given("preset");
  return sources.at(name) == Source::flag ? "--" + name : name + " in the config file";
}

Settings resolve_settings(const Choices& file, const Choices& flags) {
  Settings settings;
  lay_under(settings, flags, Source::flag);
  lay_under(settings, file, Source::file);
  if (settings.is_given("preset"))
    lay_under(settings, preset_named(settings.preset), Source::preset);
  std::ranges::for_each(settings.text.paths, make_absolute);
  std::ranges::for_each(settings.text.val_paths, make_absolute);
  if (settings.is_given("tokenizer")) make_absolute(settings.tokenizer);
  if (settings.is_given("init")) make_absolute(settings.init);
  return settings;
}

std::string value_text(Settings settings, const std::string& name) {
  const std::string text = absl::StrJoin(setting_named(settings, name).get(), " ");
  return text.empty() ? "none" : text;
}

void copy_setting(Settings& to, Settings from, const std::string& name) {
  setting_named(to, name).set(setting_named(from, name).get().at(0));
}

Strings differences(Settings first, Settings second) {
  const std::vector<Setting> ones = all_settings(first), others = all_settings(second);
  Strings names;
  for (size_t n = 0; n < ones.size(); ++n) {
    if (ones[n].get() != others[n].get()) names.push_back(ones[n].name);
  }
  return names;
}

std::string plan_key(Settings settings, uint64_t data_checksum) {
  uint64_t key = data_checksum;
  for (const Setting& setting : all_settings(settings)) {
    const std::string& name = setting.name;
    const bool is_in_the_data = name == "text" || name == "val";
    if (!settings.is_chosen(name) || is_in_the_data || name == "seed" || may_change_on_resume(name))
      continue;
    key = mix(key, checksum(name + '=' + absl::StrJoin(setting.get(), ",")));
  }
  return std::format("{:016x}", key);
}

bool may_change_on_resume(const std::string& name) {
  Settings any;
  const Group group = setting_named(any, name).group;
  return group == Group::saving || group == Group::machine;
}

}  // namespace intibah
