#include <nlohmann/json.hpp>

#include "base/stopwatch.h"
#include "cli/commands.h"
#include "cli/model.h"

namespace intibah {
namespace {

void print_sample(const Model& model, const TokenIds& prompt, const SamplingSettings& settings,
                  bool json) {
  std::string text;
  const auto write = [&](const std::string& more) {
    text += more;
    if (!json) std::cout << more << std::flush;
  };
  if (!json) std::cout << model.tokenizer.decode(prompt);
  StreamDecoder decoder(model.tokenizer);
  const Stopwatch watch;
  const TokenIds ids = generate(*model.gpt, prompt, settings, model.pass, [&](TokenId id) {
    write(id == kStartToken ? decoder.flush() + "\n\n" : decoder.push(id));
  });
  write(decoder.flush());
  const double speed = ids.size() / watch.seconds();
  if (json)
    std::cout << nlohmann::ordered_json{{"text", text}, {"ids", ids}, {"tokens_per_second", speed}};
  std::cout << '\n' << std::flush;
}

}  // namespace

int sample_command(const CommandLine& line) {
  std::string path, prompt;
  Strings ablated;
  SamplingSettings settings;
  MachineSettings machine;
  int64_t samples = 1;
  bool interactive = false, json = false;
  line.parse(Options{model_option(path), text("prompt", prompt, "STRING", "The text to continue"),
                     number("max-tokens", settings.max_tokens, 0, INT32_MAX, "The longest sample"),
                     number("samples", samples, 1, INT32_MAX, "How many, on consecutive seeds"),
                     flag("interactive", interactive, "Continue each line of standard input"),
                     ablate_option(ablated), json_option(json)} +
             sampling_options(settings) + machine_options(machine));
  const Model model = Model::load(path, machine, ablated);

  const auto continue_text = [&](const std::string& start) {
    const TokenIds ids = model.encode(start);
    if (const int64_t context = model.gpt->config().context; std::ssize(ids) > context) {
      warn("the prompt has {} tokens, and the model reads only the last {}.", ids.size(), context);
    }
    for (int64_t n = 0; n < samples; ++n, settings.seed = settings.seed + uint64_t{1}) {
      if (n > 0 && !json) std::cout << "---\n";
      print_sample(model, ids, settings, json);
    }
  };
  if (!interactive || !prompt.empty()) continue_text(prompt);
  while (interactive) {
    if (isatty(STDIN_FILENO) != 0) std::cerr << "> ";
    if (!std::getline(std::cin, prompt)) break;
    if (prompt.ends_with('\r')) prompt.pop_back();
    continue_text(prompt);
  }
  return 0;
}

}  // namespace intibah
