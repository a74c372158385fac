#include "cli/commands.h"
#include "cli/model.h"
#include "inspect/trace.h"

namespace intibah {
namespace {

// In the order of their training steps.
std::vector<Model> load_checkpoints(const Strings& paths, const Strings& ablated) {
  const auto kind = [](const Model& model) {
    const ModelConfig& c = model.gpt->config();
    return std::tuple(model.tokenizer.fingerprint(), c.layers, c.heads, c.width, c.context,
                      c.attention, c.window);
  };
  std::vector<Model> models;
  for (const std::string& path : paths) {
    models.push_back(Model::load(path, {.device = DeviceChoice::cpu}, ablated));
    if (kind(models.back()) != kind(models.front())) {
      throw UserError("{} and {} differ in shape or tokenizer. Give checkpoints of one run.",
                      paths[0], path);
    }
  }
  std::ranges::stable_sort(models, {}, &Model::step);
  return models;
}

}  // namespace

int attention_command(const CommandLine& line) {
  Strings paths, ablated;
  std::string input, output;
  HeadId head;
  bool logits = false;
  SamplingSettings sampling{.max_tokens = 0};
  line.parse(Options{list("model", paths, "MODEL", "A model, or several checkpoints of one run")
                         .positional()
                         .required(),
                     text("text", input, "STRING", "The text to read").required(),
                     text("output", output, "FILE", "An .html, .svg or .json file [the terminal]"),
                     number("layer", head.layer, 0, kLargestSize, "The layer to show, from 0"),
                     number("head", head.head, 0, kLargestSize, "The head to show, from 0"),
                     number("generate", sampling.max_tokens, 0, kLargestSize,
                            "Add this many of the model's own tokens"),
                     flag("logits", logits, "In JSON, add every token's logits"),
                     ablate_option(ablated)} +
             sampling_options(sampling));
  const std::string form = fs::path(output).extension();
  if (!output.empty() && form != ".html" && form != ".svg" && form != ".json") {
    throw UsageError("cannot tell what to write to {}. End its name in .html, .svg or .json.",
                     output);
  }
  const std::vector<Model> models = load_checkpoints(paths, ablated);
  const Model& last = models.back();
  const ModelConfig& config = last.gpt->config();
  last.check(head);

  TokenIds ids = last.encode(input);
  const int64_t prompt_length = std::ssize(ids), length = prompt_length + sampling.max_tokens;
  if (length > config.context) {
    throw UserError(
        "that makes {} tokens with the start token, and the model's context is {}. "
        "Shorten the text{}.",
        length, config.context, sampling.max_tokens > 0 ? " or --generate" : "");
  }
  if (form == ".html")
    check_page_size(length, config.layers * config.heads * models.size(), config.head_size());
  for (const TokenId id : generate(*last.gpt, ids, sampling, last.pass)) ids.push_back(id);

  Maps maps = empty_maps(config, ids, prompt_length);
  for (const Model& model : models)
    maps.snapshots.push_back(take_snapshot(*model.gpt, ids, model.pass, model.step, logits));
  if (output.empty()) {
    const bool colour = isatty(STDOUT_FILENO) != 0 && std::getenv("NO_COLOR") == nullptr;
    std::cout << maps_terminal(maps, last.tokenizer, head, colour);
    return 0;
  }
  write_file(output, form == ".html"  ? maps_page(maps, last.tokenizer, head, -1)
                     : form == ".svg" ? maps_svg(maps, last.tokenizer, head)
                                      : maps_json(maps, last.tokenizer));
  note("Wrote {}", output);
  return 0;
}

}  // namespace intibah
