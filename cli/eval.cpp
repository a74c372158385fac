#include <numbers>

#include "base/json.h"
#include "cli/commands.h"
#include "model/score.h"
#include "project/model.h"
#include "project/text.h"

namespace intibah {

int eval_command(CommandLine& line) {
  std::string path;
  Strings paths, ablated;
  ReadSettings reading;
  MachineSettings machine;
  int64_t stride = 0;
  bool json = false;
  line.add_model(path);
  line.add({"text", "Files, folders or -", 0, 0, "PATH"}, paths, Use::required_positional);
  line.add({"stride", "Tokens between windows [the context]", 1, kLargestSize}, stride);
  line.add_ablate(ablated);
  line.add_json(json);
  for_each_reading_setting(line.adder(), reading);
  for_each_machine_setting(line.adder(), machine);
  line.parse();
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
    print(json_line(figures));
    return 0;
  }
  for (const auto& [name, value] : figures.items()) {
    print(
        std::format("{:20}{:.{}f}\n", name, value.get<double>(), value.is_number_float() ? 4 : 0));
  }
  return 0;
}

}  // namespace intibah
