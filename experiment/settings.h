#pragma once

#include <charconv>

#include "data/prepare.h"
#include "model/fast/machine.h"
#include "train/loop.h"

namespace intibah {

// Who gave a setting its value, from the weakest to the strongest.
enum class Source : uint8_t { preset, file, flag };

// What lets a run's config repeat it, although the plan for a timed run depends on the clock.
struct PlanRecord {
  double work = 0;  // The floating-point operations that the plan reckoned with.
  std::string key;  // From plan_key(): the choices and the text that it was made for.
};

// Everything that decides a run. RUN/config.toml is this, written out.
struct Settings {
  PrepareSettings text;
  std::string preset, tokenizer, init;
  ModelConfig model;  // Its vocabulary is the size asked for, which little text may not fill.
  StepSettings step;
  Schedule schedule;
  MachineSettings machine;
  std::map<std::string, Source> sources;  // The other settings are left to the plan.
  PlanRecord plan;

  bool is_given(const std::string& name) const { return sources.contains(name); }
  // By somebody's own flag or file.
  bool is_chosen(const std::string& name) const {
    return is_given(name) && sources.at(name) != Source::preset;
  }
  // How a message should name a setting that is given, as in "--width".
  std::string as_given(const std::string& name) const;
};

// The headings of `train --help`.
enum class Group : uint8_t { main, reading, cleaning, model, training, saving, machine };
inline Names names_of(Group) {
  return {"OPTIONS", "READING FILES", "CLEANING AND TOKENIZER",
          "MODEL",   "TRAINING",      "VALIDATION AND CHECKPOINTS",
          "MACHINE"};
}

// Binds a name to a typed variable. It serves as a flag, a key of config.toml and a line of help.
struct Setting {
  Setting(std::string name, std::string help, bool& value);
  // The help shows `placeholder`, such as PATH, for the value.
  Setting(std::string name, std::string help, std::string& value, std::string placeholder);
  Setting(std::string name, std::string help, Strings& values, std::string placeholder);
  Setting(std::string name, std::string help, int64_t& value, int64_t least, int64_t most);
  Setting(std::string name, std::string help, double& value, double least, double most);
  Setting(const OptionSpec& spec, ModelOptions& options);
  template <typename Enum>
  Setting(const std::string& name, std::string help, Enum& value)
      : name(name), help(std::move(help)), placeholder(all_names<Enum>()) {
    get = [&value] { return Strings{name_of(value)}; };
    set = [&value, name](const std::string& text) {
      const std::optional<Enum> named = value_named<Enum>(text);
      if (!named) throw UsageError("--{} takes {}, not '{}'.", name, all_names<Enum>(), text);
      value = *named;
    };
  }

  std::string name, help, placeholder;
  enum class Type : uint8_t { text, list, literal };  // A literal has no quotes in TOML.
  Type type = Type::text;
  Group group = Group::main;
  std::function<Strings()> get;                      // As it would be typed.
  std::function<void(const std::string& text)> set;  // A list gains an item. Throws UsageError.
};

// The one table of settings, bound to `settings`. Other commands use the first two parts of it.
std::vector<Setting> reading_settings(ReadSettings& settings);
std::vector<Setting> machine_settings(MachineSettings& settings);
std::vector<Setting> all_settings(Settings& settings);

// What somebody gave, as flags, in a file or as a preset: each name with its value as typed.
using Choices = std::map<std::string, Strings>;

// The defaults, with a preset over them, a file's choices over that, and the flags over all. Paths
// are made absolute. Throws UsageError for a wrong value.
Settings resolve_settings(const Choices& file, const Choices& flags);

// One setting's value, for messages and tables. An empty one is "none".
std::string value_text(Settings settings, const std::string& name);
// Gives one setting the value that it has in `from`.
void copy_setting(Settings& to, Settings from, const std::string& name);

inline bool is_length(const std::string& name) { return name == "steps" || name == "minutes"; }

// The names of the settings in which two runs differ.
Strings differences(Settings first, Settings second);
// Whether a setting may change in the middle of a run, because it does not decide what is learnt.
bool may_change_on_resume(const std::string& name);

// A checksum of the text, and of the choices that a plan could depend on.
std::string plan_key(Settings settings, uint64_t data_checksum);

}  // namespace intibah
