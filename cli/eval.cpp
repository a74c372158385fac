#include <nlohmann/json.hpp>
#include <numbers>

#include "cli/commands.h"
#include "cli/model.h"
#include "cli/progress.h"
#include "model/score.h"

namespace intibah {

int eval_command(const CommandLine& line) {
  std::string path;
  Strings paths, ablated;
  ReadSettings reading;
  MachineSettings machine;
  int64_t stride = 0;
  bool json = false;
  line.parse(
      Options{model_option(path),
              list("text", paths, "PATH", "Files, folders or -").positional().required(),
              number("stride", stride, 1, kLargestSize, "Tokens between windows [the context]"),
              ablate_option(ablated), json_option(json)} +
      reading_options(reading) + machine_options(machine));
  const Model model = Model::load(path, machine, ablated);
  const int64_t context = model.gpt->config().context;
  if (stride > context) {
    throw UsageError("--stride {} would skip text: the model's context is {}.", stride, context);
  }

  const EncodedText text = encode_files(paths, reading, model.tokenizer);
  const auto windows =
      scoring_windows(std::ssize(text.ids), context, stride > 0 ? stride : context);
  const Score result = score(
      *model.gpt, windows, [&](int64_t index) { return text.ids[index]; }, model.pass,
      [bar = ProgressBar()](double share) mutable { bar.show(share, "Scoring"); });

  const double bits = result.nats / std::numbers::ln2;
  const nlohmann::ordered_json figures = {{"tokens", result.tokens},
                                          {"bytes", text.bytes},
                                          {"loss", result.loss()},
                                          {"perplexity", std::exp(result.loss())},
                                          {"bits_per_byte", bits / text.bytes},
                                          {"bits_per_character", bits / text.characters}};
  if (json) {
    std::cout << figures << '\n';
    return 0;
  }
  for (const auto& [name, value] : figures.items()) {
    std::cout << std::format("{:20}{:.{}f}\n", name, value.get<double>(),
                             value.is_number_float() ? 4 : 0);
  }
  return 0;
}

}  // namespace intibah
