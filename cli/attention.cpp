#include <absl/strings/match.h>
#include <unistd.h>

#include <iostream>

#include "cli/commands.h"
#include "experiment/learnt.h"
#include "experiment/output.h"

namespace intibah {
namespace {

MapsForm form_of(const fs::path& output) {
  if (output.extension() == ".html") return MapsForm::page;
  if (output.extension() == ".json") return MapsForm::json;
  if (output.empty() || output.extension() == ".svg") return MapsForm::figure;
  throw UsageError("cannot tell what to write to {}. End its name in .html, .svg or .json.",
                   output.string());
}

// A slider over unrelated models would pass their differences off as the work of training.
void check_same_run(const std::string& first, const std::string& second) {
  const auto run = RunFolder::owner_of(model_folder(first));
  if (run && run->owns(model_folder(second))) return;
  const auto one = recorded_settings(first), other = recorded_settings(second);
  if (!one || !other) {
    return warn("nothing records whether {} and {} are of one run. They are shown as if they were.",
                first, second);
  }
  for (const std::string& name : differences(*one, *other)) {
    // A checkpoint does not know the length that its run came to have.
    const bool may_be_resized = !run || !RunFolder::owner_of(model_folder(second));
    if (may_change_on_resume(name) || (may_be_resized && is_length(name))) continue;
    throw UserError(
        "{} and {} are of different runs: they differ in {}. Give checkpoints of one run.", first,
        second, name);
  }
}

// In the order of their steps.
std::vector<Model> load_checkpoints(const Strings& paths, const MachineSettings& machine,
                                    const Strings& ablated) {
  std::vector<Model> models;
  for (const std::string& path : paths) {
    const Model& model = models.emplace_back(Model::load(path, machine, ablated));
    if (model.gpt->config() != models[0].gpt->config() ||
        model.tokenizer.fingerprint() != models[0].tokenizer.fingerprint()) {
      throw UserError("{} and {} differ in shape or tokenizer. Give checkpoints of one run.",
                      paths[0], path);
    }
    if (models.size() > 1) check_same_run(paths[0], path);
  }
  std::ranges::stable_sort(models, {}, &Model::step);
  return models;
}

void show(const Maps& maps, const MapsView& view, MapsForm form,
          const std::optional<OutputFile>& file) {
  if (file) return file->write((form == MapsForm::page ? maps_page : maps_svg)(maps, view));
  // Not print(), which would spell the colours out. The labels hold no control characters.
  const bool colour = isatty(STDOUT_FILENO) != 0 && std::getenv("NO_COLOR") == nullptr;
  std::cout << maps_terminal(maps, view, colour);
}

}  // namespace

int attention_command(CommandLine& line) {
  Strings paths, ablated;
  std::string text, output;
  MapsView view;
  bool logits = false, live = false, overwrite = false;
  SamplingSettings sampling{.max_tokens = 0};
  MachineSettings machine{.device = DeviceChoice::cpu};
  line.add({"model", "A model, several of one run, or any model's MAPS.json", paths, "MODEL"},
           Use::required_positional);
  line.add({"text", "The text to read", text, "STRING"}, Use::once);
  line.add({"output", "An .html, .svg or .json file [the terminal]", output, "FILE"}, Use::once);
  line.add_overwrite(overwrite, "the file");
  line.add({"live", "Put the model in the page, to run on whatever is typed", live});
  line.add({"layer", "The layer to show, from 0", view.head.layer, 0, kLargestSize});
  line.add({"head", "The head to show, from 0", view.head.head, 0, kLargestSize});
  line.add({"words", "Show words, not pieces", view.words});
  line.add({"generate", "Add this many of the model's own tokens", sampling.max_tokens, 0,
            kLargestSize});
  line.add({"logits", "In JSON, add every token's logits", logits});
  line.add_ablate(ablated);
  line.add_all(sampling_settings(sampling));
  line.add_machine(machine);
  line.parse();

  const MapsForm form = form_of(output);
  if (logits && form != MapsForm::json) warn("--logits has no effect without a .json file.");
  if (view.words && form == MapsForm::json) warn("--words has no effect on a .json file.");
  for (const auto& [name, value] : line.given(sampling_settings(sampling))) {
    if (sampling.max_tokens == 0) warn("--{} has no effect without --generate.", name);
  }
  std::optional<OutputFile> file;
  if (!output.empty()) file.emplace(output, "attention", overwrite);

  if (absl::EndsWithIgnoreCase(paths[0], ".json") && !fs::is_directory(paths[0])) {
    if (paths.size() > 1 || form == MapsForm::json || live || line.has("text") ||
        line.has("generate") || line.has("ablate")) {
      throw UsageError(
          "a file of maps is drawn alone, as a page, a figure or in the terminal. It holds no "
          "model, so it takes no --live, --text, --generate or --ablate.");
    }
    show(load_maps(paths[0], view.head, form), view, form, file);
    return 0;
  }
  if (live && (form != MapsForm::page || paths.size() > 1 || line.has("generate")))
    throw UsageError("--live takes one model and -o FILE.html, and no --generate.");
  if (!live && !line.has("text"))
    throw UsageError("--text is required, unless the page is --live.");

  const std::vector<Model> models = load_checkpoints(paths, machine, ablated);
  const Model& model = models.back();
  model.check(view.head);
  if (live && file) {
    LiveOpening opening{.words = view.words || !line.has("words")};
    if (line.has("text")) opening.text = text;
    if (line.has("layer") || line.has("head")) opening.head = view.head;
    file->write(live_page(model, opening, learnt_text(paths[0])));
    return 0;
  }
  const Maps maps = make_maps(models, text, sampling, form, logits && form == MapsForm::json);
  if (form == MapsForm::json && file) {
    file->write(maps_json(maps, model.tokenizer));
  } else {
    show(maps, view, form, file);
  }
  return 0;
}

}  // namespace intibah
