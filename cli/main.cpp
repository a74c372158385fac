#include <c10/util/Exception.h>

#include <CLI/CLI.hpp>
#include <csignal>
#include <ranges>

#include "cli/commands.h"

namespace intibah {

struct CommandLine::Parser {
  CLI::App app;
  Strings arguments;
};

namespace {

struct Command {
  int (*run)(CommandLine&);
  std::string_view name, summary, example;
};

constexpr std::array<Command, 14> kCommands{{
    {demo_command, "demo", "Train on built-in stories and sentences, and write a page",
     "-o runs/demo"},
    {prepare_command, "prepare", "Clean text, learn a tokenizer and write token files",
     "books/ -o prepared --vocab-size 8192"},
    {train_command, "train", "Train a model on text or prepared data",
     "books/ -o runs/books --minutes 10"},
    {sample_command, "sample", "Generate text", "runs/books --prompt \"كان يا ما كان\""},
    {eval_command, "eval", "Score text", "runs/books unseen.txt"},
    {grammar_command, "grammar", "Test a model on minimal pairs", "runs/books pairs.tsv"},
    {compare_command, "compare", "Set runs side by side, in a table and a figure",
     "runs/* -o curves.svg"},
    {tokenize_command, "tokenize", "Show what the model sees", "runs/books --text \"وسيكتبونها\""},
    {attention_command, "attention", "Show what each head looks at",
     "runs/books --live -o page.html"},
    {why_command, "why", "Find the words and heads that make the model choose a word",
     "runs/books --text \"وصلت المعلمة\" --word الجديدة --instead الجديد"},
    {heads_command, "heads", "Score each head's habits, and the loss without it",
     "runs/books unseen.txt"},
    {explain_command, "explain", "Work through attention by hand, or write the lesson page",
     "-o lesson.html"},
    {pronouns_command, "pronouns", "Find the head that links a pronoun to its noun",
     "-o runs/pronouns"},
    {export_command, "export", "Write a GGUF file for llama.cpp", "runs/books -o books.gguf"},
}};

// CLI11 would read the argument [كتب] as a list. This mark, which no argument can hold, stops that.
constexpr char kLiteral = '\0';

int run_command(const Command& command, const Strings& arguments) {
  // Work that goes to a folder must not end because the reader of its messages has, as `head` does.
  if (command.name != "sample") std::signal(SIGPIPE, SIG_IGN);
  CommandLine::Parser parser{
      CLI::App(std::string(command.summary), std::format("intibah {}", command.name)), arguments};
  parser.app.footer(std::format("Example: intibah {} {}", command.name, command.example));
  parser.app.get_formatter()->enable_footer_formatting(false);
  parser.app.get_formatter()->column_width(34);
  parser.app.get_formatter()->long_option_alignment_ratio(0.17F);
  CommandLine line(parser);
  return command.run(line);
}

int run(const Strings& arguments) {
  const std::string first = arguments.empty() ? "--help" : arguments[0];
  for (const Command& command : kCommands) {
    if (command.name == first)
      return run_command(command, {arguments.begin() + 1, arguments.end()});
  }
  if (first == "--version") {
    std::cout << "intibah " INTIBAH_VERSION "\n";
    return 0;
  }
  if (first != "--help" && first != "-h") {
    throw UsageError("'{}' is not a command. See `intibah --help`.", first);
  }
  std::cout << "Intibah trains small GPT models on Arabic text.\n\nUsage: intibah COMMAND ...\n\n";
  for (const Command& command : kCommands) {
    std::cout << std::format("  {:11}{}\n", command.name, command.summary);
  }
  std::cout << "\n`intibah COMMAND --help` gives a command's options and an example.\n";
  return arguments.empty() ? 2 : 0;
}

}  // namespace

void CommandLine::add(const Setting& setting, Use use) {
  const bool positional = use == Use::positional || use == Use::required_positional;
  const std::string name =
      positional ? setting.name : (setting.name == "output" ? "-o,--" : "--") + setting.name;
  CLI::Option* option = setting.placeholder.empty()
                            ? parser_.app.add_flag(name)
                            : parser_.app.add_option(name)->type_name(setting.placeholder);
  const std::string usual =
      setting.placeholder.empty() || setting.get().empty() ? "" : setting.get()[0];
  const bool shows_usual = !usual.empty() && usual != "0" && !setting.help.ends_with(']');
  option->description(shows_usual ? std::format("{} [{}]", setting.help, usual) : setting.help);
  option->group(name_of(setting.group));
  option->each([set = setting.set](const std::string& text) {
    set(text.substr(text.starts_with(kLiteral) ? 1 : 0));
  });
  option->required(use == Use::required || use == Use::required_once ||
                   use == Use::required_positional);
  if (positional && setting.type == Setting::Type::list)
    option->expected(1, -1)->allow_extra_args(false);
  if (use != Use::once && use != Use::required_once) option->take_all();
}

void CommandLine::parse() try {
  Strings reversed;  // As CLI11 takes them.
  for (const std::string& word : parser_.arguments | std::views::reverse) {
    reversed.push_back(word.starts_with('[') ? kLiteral + word : word);
  }
  parser_.app.parse(reversed);
  if (machine_ != nullptr) set_up_process(machine_->threads);
} catch (const CLI::CallForHelp&) {
  print(parser_.app.help());
  std::exit(0);
} catch (const CLI::ParseError& error) {
  throw UsageError("{}. See `{} --help`.", error.what(), parser_.app.get_name());
}

bool CommandLine::has(const std::string& name) const {
  const CLI::Option* option = parser_.app.get_option_no_throw(name);  // A positional has no dashes.
  if (option == nullptr) option = parser_.app.get_option_no_throw("--" + name);
  return option != nullptr && option->count() > 0;
}

Choices CommandLine::given(const std::vector<Setting>& settings) const {
  Choices choices;
  for (const Setting& setting : settings) {
    if (has(setting.name)) choices[setting.name] = setting.get();
  }
  return choices;
}

}  // namespace intibah

// NOLINTNEXTLINE(bugprone-exception-escape): the formats below are checked when compiled.
int main(int count, char** arguments) {
  using intibah::note;
  std::signal(SIGXFSZ, SIG_IGN);  // A limit on file size is then an error like a full disk.
  try {
    const int status = intibah::run({arguments + 1, arguments + count});
    intibah::print("");  // It flushes, and reports a failure.
    return status;
  } catch (const intibah::UsageError& error) {
    note("error: {}", error.what());
    return 2;
  } catch (const std::bad_alloc&) {
    note("error: out of memory. Try a smaller model, --context or --batch-size.");
  } catch (const c10::Error& error) {
    note("error: {}", error.what_without_backtrace());
  } catch (const std::exception& error) {
    note("error: {}", error.what());
  }
  return 1;
}
