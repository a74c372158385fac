#include "cli/commands.h"
#include "project/maps.h"
#include "project/output.h"

namespace intibah {

int attention_command(CommandLine& line) {
  Strings paths, ablated;
  std::string text, output;
  HeadId head;
  bool logits = false;
  SamplingSettings sampling{.max_tokens = 0};
  MachineSettings machine{.device = DeviceChoice::cpu};
  line.add({"model", "A model, or several checkpoints of one run", 0, 0, "MODEL"}, paths,
           Use::required_positional);
  line.add({"text", "The text to read", 0, 0, "STRING"}, text, Use::required_once);
  line.add({"output", "An .html, .svg or .json file [the terminal]", 0, 0, "FILE"}, output,
           Use::once);
  line.add({"layer", "The layer to show, from 0", 0, kLargestSize}, head.layer);
  line.add({"head", "The head to show, from 0", 0, kLargestSize}, head.head);
  line.add({"generate", "Add this many of the model's own tokens", 0, kLargestSize},
           sampling.max_tokens);
  line.add({"logits", "In JSON, add every token's logits"}, logits);
  line.add_ablate(ablated);
  for_each_sampling_setting(line.adder(), sampling);
  for_each_machine_setting(line.adder(), machine);
  line.parse();

  const std::string ending = fs::path(output).extension();
  if (!output.empty() && ending != ".html" && ending != ".svg" && ending != ".json") {
    throw UsageError("cannot tell what to write to {}. End its name in .html, .svg or .json.",
                     output);
  }
  const MapsForm form = ending == ".html"   ? MapsForm::page
                        : ending == ".json" ? MapsForm::json
                                            : MapsForm::figure;
  if (logits && form != MapsForm::json) warn("--logits has no effect without a .json file.");
  const auto warn_if_idle = [&](const Setting& setting, auto& /*value*/) {
    if (sampling.max_tokens == 0 && line.has(setting.name))
      warn("--{} has no effect without --generate.", setting.name);
  };
  for_each_sampling_setting(warn_if_idle, sampling);

  const auto file = output.empty() ? std::nullopt : std::optional(OutputFile(output, paths));
  const std::vector<Model> models = load_checkpoints(paths, machine, ablated);
  models.back().check(head);
  const Tokenizer& tokenizer = models.back().tokenizer;
  const Maps maps = make_maps(models, text, sampling, form, logits && form == MapsForm::json);
  if (!file) {
    // Not print(), which would spell the colours out. The labels hold no control characters.
    const bool colour = isatty(STDOUT_FILENO) != 0 && std::getenv("NO_COLOR") == nullptr;
    std::cout << maps_terminal(maps, tokenizer, head, colour);
  } else if (form == MapsForm::page) {
    file->write(maps_page(maps, tokenizer, head, -1));
  } else {
    file->write(form == MapsForm::json ? maps_json(maps, tokenizer)
                                       : maps_svg(maps, tokenizer, head));
  }
  return 0;
}

}  // namespace intibah
