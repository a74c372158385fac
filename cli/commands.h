#pragma once

#include "base/terminal.h"
#include "experiment/settings.h"
#include "model/generate.h"

namespace intibah {

// A command's flags, each bound to a typed variable. CLI11 does the parsing, in main.cpp alone
// because its header is slow to compile.
class CommandLine {
 public:
  // How often a flag may be given. By default a later value replaces an earlier one.
  enum class Use : uint8_t { any, required, once, required_once, positional, required_positional };

  struct Parser;
  explicit CommandLine(Parser& parser) : parser_(parser) {}

  // The help shows the variable's present value as the default, unless it ends in brackets already.
  void add(const Setting& setting, Use use = Use::any);
  // With `only`, just the settings of those names.
  void add_all(const std::vector<Setting>& settings, const std::set<std::string>& only = {}) {
    for (const Setting& setting : settings) {
      if (only.empty() || only.contains(setting.name))
        add(setting, setting.name == "text" ? Use::positional : Use::any);
    }
  }
  void add_model(std::string& path) {
    add({"model", "A run, a checkpoint or a model folder", path, "MODEL"},
        Use::required_positional);
  }
  void add_text_to_score(Strings& paths) {
    add({"text", "Files, folders, - or a run, for its validation text [the model's own]", paths,
         "PATH"},
        Use::positional);
  }
  void add_json(bool& json) { add({"json", "Print the result as JSON", json}); }
  void add_ablate(Strings& heads) {
    add({"ablate", "Switch this head off. Repeatable", heads, "LAYER.HEAD"});
  }
  void add_overwrite(bool& overwrite, const char* what = "the run") {
    add({"overwrite", std::format("Replace {} that is there", what), overwrite});
  }
  // For a command that runs a stored model. parse() then sets the process up for it.
  void add_machine(MachineSettings& machine) {
    add_all(machine_settings(machine));
    machine_ = &machine;
  }

  // Sets the variables. On --help it prints and exits.
  void parse();
  bool has(const std::string& name) const;
  // Those of `settings` that were given.
  Choices given(const std::vector<Setting>& settings) const;

 private:
  Parser& parser_;
  const MachineSettings* machine_ = nullptr;
};

using Use = CommandLine::Use;

// All but the length, which each command names in its own way.
std::vector<Setting> sampling_settings(SamplingSettings& settings);

// Each returns the exit status.
int attention_command(CommandLine& line);
int compare_command(CommandLine& line);
int demo_command(CommandLine& line);
int eval_command(CommandLine& line);
int explain_command(CommandLine& line);
int export_command(CommandLine& line);
int grammar_command(CommandLine& line);
int heads_command(CommandLine& line);
int prepare_command(CommandLine& line);
int pronouns_command(CommandLine& line);
int sample_command(CommandLine& line);
int tokenize_command(CommandLine& line);
int train_command(CommandLine& line);
int why_command(CommandLine& line);

}  // namespace intibah
