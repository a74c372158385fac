#pragma once

#include <functional>

#include "base/terminal.h"
#include "project/settings.h"

namespace intibah {

// A command's flags, each bound to a typed variable. CLI11 does the parsing, in main.cpp alone
// because its header is slow to compile.
class CommandLine {
 public:
  // How often a flag may be given. By default a later value replaces an earlier one.
  enum class Use : uint8_t { any, required, once, required_once, positional, required_positional };

  struct Parser;
  explicit CommandLine(Parser& parser) : parser_(parser) {}

  // The help shows `usual` as the default.
  template <typename Value, typename Usual>
  void add(const Setting& declared, Value& value, const Usual& usual, Use use) {
    // NOLINTNEXTLINE(performance-unnecessary-copy-initialization): most types of value change it.
    Setting setting = declared;
    if constexpr (std::is_enum_v<Usual>) {
      setting.shown_as = all_names<Usual>();
      setting.help += " [" + name_of(usual) + "]";
    } else if constexpr (!std::is_same_v<Usual, bool> && !std::is_same_v<Usual, Strings>) {
      if (std::is_arithmetic_v<Usual>) setting.shown_as = std::is_integral_v<Usual> ? "N" : "X";
      if (usual != Usual()) setting.help += std::format(" [{}]", usual);
    }
    declare(setting, use, std::is_same_v<Usual, Strings>,
            [setting, &value](const std::string& text) { parse_value(setting, text, value); });
  }
  template <typename Value>
  void add(const Setting& setting, Value& value, Use use = Use::any) {
    add(setting, value, value, use);
  }

  // For the for_each_..._setting() functions, given Choices and their default Settings, or values.
  auto adder() {
    return [this](const Setting& setting, auto& value, const auto&... usual) {
      add(setting, value, usual..., setting.name == "text" ? Use::positional : Use::any);
    };
  }

  void add_model(std::string& path) {
    add({"model", "A run, a checkpoint or a model folder", 0, 0, "MODEL"}, path,
        Use::required_positional);
  }
  void add_text_to_score(Strings& paths) {
    add({"text", "Files, folders or - [the run's validation text]", 0, 0, "PATH"}, paths,
        Use::positional);
  }
  void add_machine(decltype(Choices::machine)& machine) {
    const MachineSettings defaults;
    for_each_machine_setting(adder(), machine, defaults);
  }
  void add_json(bool& json) { add({"json", "Print the result as JSON"}, json); }
  void add_ablate(Strings& heads) {
    add({"ablate", "Switch this head off. Repeatable", 0, 0, "LAYER.HEAD"}, heads);
  }
  void add_overwrite(bool& overwrite) {
    add({"overwrite", "Replace the run that is there"}, overwrite);
  }

  // Sets the variables. On --help it prints and exits.
  void parse();
  bool has(const std::string& name) const;

 private:
  // A setting with nothing to be shown as is a flag that takes no value.
  void declare(const Setting& setting, Use use, bool is_list,
               const std::function<void(const std::string&)>& set);

  Parser& parser_;
};

using Use = CommandLine::Use;

// All but the length, which each command names in its own way.
void for_each_sampling_setting(const auto& visit, auto& s) {
  visit({"temperature", "0 always takes the likeliest token", 0, 100}, s.temperature);
  visit({"top-k", "Keep only this many of the likeliest tokens", 0, INT32_MAX}, s.top_k);
  visit({"top-p", "Keep the fewest tokens that hold this probability", 0, 1}, s.top_p);
  visit({"min-p", "Drop tokens below this share of the likeliest", 0, 1}, s.min_p);
  visit({"repeat-penalty", "Above 1, weakens recent tokens", 0.01, 100}, s.repeat_penalty);
  visit({"seed", "The same seed gives the same text", 0, INT64_MAX}, s.seed);
  visit({"ignore-end", "Go on when the model ends its document"}, s.ignore_end);
}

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

}  // namespace intibah
