#include "base/json.h"
#include "cli/commands.h"
#include "project/model.h"

namespace intibah {
namespace {

void print_sample(const Model& model, const TokenIds& prompt, const SamplingSettings& settings,
                  bool json) {
  std::string text;
  const auto write = [&](const std::string& more) {
    text += more;
    if (!json) print(more);
  };
  if (!json) print(model.tokenizer.decode(prompt));
  StreamDecoder decoder(model.tokenizer);
  const Stopwatch watch;
  const TokenIds ids = generate(*model.gpt, prompt, settings, model.pass, [&](TokenId id) {
    write(id == kStartToken ? decoder.flush() + "\n\n" : decoder.push(id));
  });
  write(decoder.flush());
  const double speed = ids.size() / watch.seconds();
  print(json ? json_line({{"text", text}, {"ids", ids}, {"tokens_per_second", speed}}) : "\n");
}

}  // namespace

int sample_command(CommandLine& line) {
  std::string path;
  Strings prompts, ablated;
  SamplingSettings settings;
  MachineSettings machine;
  int64_t samples = 1;
  bool interactive = false, json = false;
  line.add_model(path);
  line.add({"prompt", "The text to continue. Repeatable", 0, 0, "STRING"}, prompts);
  line.add({"max-tokens", "The longest sample", 0, INT32_MAX}, settings.max_tokens);
  line.add({"samples", "How many for each prompt, on consecutive seeds", 1, INT32_MAX}, samples);
  line.add({"interactive", "Continue each line of standard input"}, interactive);
  line.add_ablate(ablated);
  line.add_json(json);
  for_each_sampling_setting(line.adder(), settings);
  for_each_machine_setting(line.adder(), machine);
  line.parse();
  const Model model = Model::load(path, machine, ablated);

  const auto continue_text = [&](const std::string& start) {
    const TokenIds ids = model.encode(start);
    if (const int64_t context = model.gpt->config().context; std::ssize(ids) > context) {
      warn("the prompt has {} tokens, and the model reads only the last {}.", ids.size(), context);
    }
    for (int64_t n = 0; n < samples; ++n, settings.seed = settings.seed + uint64_t{1}) {
      if (n > 0 && !json) print("---\n");
      print_sample(model, ids, settings, json);
    }
  };
  if (prompts.empty() && !interactive) prompts.emplace_back();
  for (const std::string& prompt : prompts) continue_text(prompt);
  for (std::string prompt; interactive;) {
    if (isatty(STDIN_FILENO) != 0) std::cerr << "> ";
    if (!std::getline(std::cin, prompt)) break;
    if (prompt.ends_with('\r')) prompt.pop_back();
    continue_text(prompt);
  }
  return 0;
}

}  // namespace intibah
