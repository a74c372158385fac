#include "project/maps.h"

#include "base/terminal.h"
#include "inspect/maps.h"
#include "project/output.h"
#include "project/run_folder.h"

namespace intibah {
namespace {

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
    // A timed run's first checkpoints do not know its length yet, nor do those before a resizing.
    const bool unsized = one->schedule.steps == 0 || other->schedule.steps == 0 ||
                         one->schedule.resizings != other->schedule.resizings;
    const bool of_length = name == "steps" || name == "minutes" || name == "resized";
    if (is_incidental(name) || (of_length && unsized)) continue;
    throw UserError(
        "{} and {} are of different runs: they differ in {}. Give checkpoints of one run.", first,
        second, name);
  }
}

}  // namespace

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

Maps make_maps(std::span<const Model> models, std::string_view text,
               const SamplingSettings& sampling, MapsForm form, bool with_logits) {
  const Model& last = models.back();
  const ModelConfig& config = last.gpt->config();
  if (form != MapsForm::page && models.size() > 1) {
    warn("only a page has a slider, so this shows the last checkpoint, of step {}.", last.step);
    models = models.last(1);
  }
  TokenIds ids = last.encode(text);
  const int64_t prompt_length = std::ssize(ids), length = prompt_length + sampling.max_tokens;
  if (length > config.context) {
    throw UserError(
        "that makes {} tokens with the start token, and the model's context is {}. "
        "Shorten the text{}.",
        length, config.context, sampling.max_tokens > 0 ? " or --generate" : "");
  }
  const int64_t heads = config.layers * config.heads * std::ssize(models);
  if (form == MapsForm::page) check_page_size(length, heads, config.head_size());
  if (form == MapsForm::json)
    check_json_size(length, heads, config.head_size(), with_logits ? config.vocab_size : 0);
  if (form == MapsForm::figure) check_figure_size(length);

  for (const TokenId id : generate(*last.gpt, ids, sampling, last.options)) ids.push_back(id);
  Maps maps{ids, show_tokens(ids, last.tokenizer), prompt_length, name_of(config.attention),
            config.shown_window()};
  for (const Model& model : models) {
    maps.snapshots.push_back(
        take_snapshot(*model.gpt, model.tokenizer, ids, model.options, model.step, with_logits));
  }
  return maps;
}

Maps load_maps(const fs::path& path, HeadId head, MapsForm form) {
  Maps maps = read_maps(path);
  const auto& found = maps.snapshots[0].heads;
  const int64_t layers = std::ssize(found), heads = std::ssize(found[0]);
  check_head(head, layers, heads);
  if (form == MapsForm::page)
    check_page_size(maps.length(), layers * heads, 0, maps.attention != "encoder");
  return maps;
}

}  // namespace intibah
