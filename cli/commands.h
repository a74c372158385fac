#pragma once

#include "cli/options.h"

namespace intibah {

// What followed a command's name.
struct CommandLine {
  std::string_view name, summary, example;
  Strings arguments;

  // Sets the options' variables, and returns what was typed. On --help it prints and exits.
  Given parse(const Options& options) const;
};

// Each is in the file of its name, and returns the exit status.
int attention_command(const CommandLine& line);
int demo_command(const CommandLine& line);
int eval_command(const CommandLine& line);
int explain_command(const CommandLine& line);
int export_command(const CommandLine& line);
int heads_command(const CommandLine& line);
int prepare_command(const CommandLine& line);
int pronouns_command(const CommandLine& line);
int sample_command(const CommandLine& line);
int tokenize_command(const CommandLine& line);
int train_command(const CommandLine& line);

inline Option json_option(bool& value) { return flag("json", value, "Print the result as JSON"); }

}  // namespace intibah
