#pragma once

#include <charconv>
#include <set>

#include "data/prepare.h"
#include "model/fast/machine.h"
#include "train/loop.h"

namespace intibah {

// Everything that decides a run. RUN/config.toml is this, written out.
struct Settings {
  PrepareSettings text;
  std::string preset, tokenizer, init;
  ModelConfig model;  // Its vocabulary is the size asked for, which little text may not fill.
  StepSettings step;
  Schedule schedule;
  MachineSettings machine;
  std::set<std::string> derived;  // Those that nobody chose, and that follow from others.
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

// Merges the two, and `upper` wins. A derived value in a run's config, such as heads from width, is
// dropped if its source has changed, so that it is derived again.
Choices overlay(Choices lower, const Choices& upper);
// `chosen` over its preset, if it names one.
Choices with_preset(const Choices& chosen);
// The defaults, with `choices` in their place. Throws UsageError for a wrong value.
Settings parse_settings(const Choices& choices);
// Every setting, and which were derived.
Choices as_choices(Settings settings);
// For messages and tables. An empty value is "none".
std::string value_text(const Choices& choices, const std::string& name);

// The names of the settings in which two runs differ.
Strings differences(Settings first, const Settings& second);
// Whether a setting may change in the middle of a run, because it does not decide what is learnt.
bool may_change_on_resume(const std::string& name);

// config.cpp has the rest: settings as TOML, whose keys are the flags' names.

// The first line of a config that a run wrote.
inline constexpr std::string_view kConfigHeading = "# The settings of an Intibah run.";

// Throws UsageError, naming `source`, for bad syntax, an unknown key or a wrong value.
Choices parse_config(std::string_view toml, const std::string& source);
Choices read_config(const fs::path& path);
std::string config_text(Settings settings);

// migrate.cpp converts what format version 1 stored.
void migrate_config(Choices& choices, bool written_by_a_run);
void migrate_optimizer_state(NamedTensors& stored, const Gpt& model);

}  // namespace intibah
