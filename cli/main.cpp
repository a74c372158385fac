#include <c10/util/Exception.h>

#include <CLI/CLI.hpp>
#include <csignal>

#include "cli/commands.h"

namespace intibah {
namespace {

struct Command {
  int (*run)(const CommandLine&);
  std::string_view name, summary, example;
};

constexpr std::array<Command, 11> kCommands{{
    {demo_command, "demo", "Train on the built-in stories, print samples and write a page",
     "-o runs/demo"},
    {prepare_command, "prepare", "Clean text, learn a tokenizer and write token files",
     "books/ -o prepared --vocab-size 8192"},
    {train_command, "train", "Train a model on text or prepared data",
     "books/ -o runs/books --minutes 10"},
    {sample_command, "sample", "Generate text", "runs/books --prompt \"كان يا ما كان\""},
    {eval_command, "eval", "Score text", "runs/books unseen.txt"},
    {tokenize_command, "tokenize", "Show what the model sees", "runs/books --text \"وسيكتبونها\""},
    {attention_command, "attention", "Show what each head looks at",
     "runs/books --text \"دخلت القطة الحديقة\" -o page.html"},
    {heads_command, "heads", "Score each head's habits, and the loss without it",
     "runs/books unseen.txt"},
    {explain_command, "explain", "Work through attention by hand, or write the lesson page",
     "-o lesson.html"},
    {pronouns_command, "pronouns", "Find the head that links a pronoun to its noun",
     "-o runs/pronouns"},
    {export_command, "export", "Write a GGUF file for llama.cpp", "runs/books -o books.gguf"},
}};

void declare(CLI::App& app, const Option& option) {
  const std::string name = option.is_positional      ? option.name
                           : option.name == "output" ? "-o,--output"
                                                     : "--" + option.name;
  if (option.kind == Option::Kind::flag) {
    app.add_flag(name)->description(option.help)->take_last();
    return;
  }
  const Strings usual = option.get();
  const bool worth_showing = !usual.empty() && usual[0] != "0" && usual[0] != "-1";
  CLI::Option* added = app.add_option(name)->type_name(option.shown_as);
  added->description(worth_showing ? std::format("{} [{}]", option.help, usual[0]) : option.help);
  added->required(option.is_required);
  if (option.kind != Option::Kind::list) {
    added->take_last();
  } else if (option.is_positional) {
    // With extra arguments allowed, CLI11 would read [كتب] as a list.
    added->expected(1, -1)->allow_extra_args(false)->take_all();
  } else {
    added->take_all();
  }
}

int run(const Strings& arguments) {
  const std::string first = arguments.empty() ? "--help" : arguments[0];
  for (const auto& [function, name, summary, example] : kCommands) {
    if (name != first) continue;
    return function({name, summary, example, {arguments.begin() + 1, arguments.end()}});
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

Given CommandLine::parse(const Options& options) const {
  CLI::App app(std::string(summary), std::format("intibah {}", name));
  app.footer(std::format("Example: intibah {} {}", name, example));
  app.get_formatter()->enable_footer_formatting(false);
  app.get_formatter()->column_width(34);
  for (const Option& option : options) declare(app, option);
  try {
    app.parse(Strings(arguments.rbegin(), arguments.rend()));
  } catch (const CLI::CallForHelp&) {
    std::cout << app.help();
    std::exit(0);
  } catch (const CLI::ParseError& error) {
    throw UsageError("{}. See `intibah {} --help`.", error.what(), name);
  }
  Given given;
  for (const Option& option : options) {
    const Strings& typed =
        app.get_option((option.is_positional ? "" : "--") + option.name)->results();
    if (typed.empty()) continue;
    given[option.name] = option.kind == Option::Kind::list ? typed : Strings{typed.back()};
  }
  assign(options, given);
  return given;
}

}  // namespace intibah

// NOLINTNEXTLINE(bugprone-exception-escape): the formats below are checked when compiled.
int main(int count, char** arguments) {
  using intibah::note;
  std::signal(SIGXFSZ, SIG_IGN);  // A limit on file size is then an error like a full disk.
  try {
    const int status = intibah::run({arguments + 1, arguments + count});
    if (!std::cout.flush()) throw intibah::UserError("cannot write to standard output.");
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
