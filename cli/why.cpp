#include <absl/strings/str_join.h>

#include "base/json.h"
#include "cli/commands.h"
#include "experiment/learnt.h"
#include "inspect/verdict.h"

namespace intibah {
namespace {

std::string why_json(const WordChoice& choice, const Explanation& found, const Strings& notes) {
  nlohmann::ordered_json out = {{"probability", std::exp(found.log_probabilities[0])},
                                {"instead_probability", nullptr},
                                {"margin", found.margin},
                                {"prior_margin", found.prior_margin},
                                {"last_word_margin", found.last_word_margin},
                                {"verdict", verdict(choice, found)},
                                {"notes", notes},
                                {"words", nlohmann::json::array()}};
  if (found.log_probabilities.size() > 1)
    out["instead_probability"] = std::exp(found.log_probabilities[1]);
  for (size_t n = 0; const Word& word : choice.earlier_words())
    out["words"].push_back({{"word", word.label}, {"effect", found.word_effects[n++]}});
  for (size_t n = 0; n < found.head_effects.size(); ++n) {
    const auto [layer, head] = choice.model().gpt->config().head_at(n);
    out["heads"].push_back({{"layer", layer}, {"head", head}, {"effect", found.head_effects[n]}});
  }
  return json_line(out);
}

std::string head_effects_table(const Model& model, const Explanation& found) {
  const ModelConfig& config = model.gpt->config();
  Table table{{"head"}};
  for (int64_t head = 0; head < config.heads; ++head) table[0].push_back(std::to_string(head));
  for (size_t n = 0; n < found.head_effects.size(); ++n) {
    const HeadId id = config.head_at(n);
    if (id.head == 0) table.push_back({std::format("layer {}", id.layer)});
    const bool is_off = std::ranges::count(model.options.ablated, id) > 0;
    const double effect = direction_of(found) * found.head_effects[n];
    table.back().push_back(is_off ? "off" : std::format("{:+.2f}", effect));
  }
  return aligned_text(table);
}

// Signs are for the likelier word. Words come last on a line that starts in Latin, so that no
// terminal reorders the numbers.
std::string why_text(const WordChoice& choice, const Explanation& found, const Strings& notes) {
  const Strings& names = choice.names();
  const double direction = direction_of(found);
  std::string text = verdict(choice, found) + '\n';
  for (const std::string& caution : notes) text += caution + '\n';
  text += '\n';
  for (size_t n = 0; n < names.size(); ++n)
    text += std::format("P = {:<10.3g} {}\n", std::exp(found.log_probabilities[n]), names[n]);

  text += std::format("\nThe margin, in nats, for {}\n", names[direction < 0 ? 1 : 0]);
  const auto add_margin = [&](std::string_view label, double margin) {
    text +=
        std::format("{:<24}{:+6.2f}  {}\n", label, direction * margin, margin_text(names, margin));
  };
  add_margin("here", found.margin);
  if (!choice.model().options.ablated.empty())
    add_margin("with every head on", found.margin_with_all_heads);
  add_margin("with no earlier words", found.prior_margin);

  text += "\nIt falls by this much when a word is hidden or changed, or a head is off:\n\n";
  for (size_t n = 0; n < found.word_effects.size(); ++n) {
    text += std::format("word {:<4}{:+6.2f}  {}\n", n + 1, direction * found.word_effects[n],
                        choice.earlier_words()[n].label);
  }
  return text + '\n' + head_effects_table(choice.model(), found);
}

// The cautions that concern what was typed, and not the answer.
Strings notes_on_input(const Model& model, const fs::path& path, const std::string& typed) {
  Strings notes;
  if (const auto caution = model.note_on_diacritics(typed)) notes.push_back(*caution);
  const std::optional<WordCounts> counts = learnt_words(path);
  const Strings rare = counts ? counts->hardly_known(model.as_read(typed)) : Strings();
  if (!rare.empty())
    notes.push_back(std::format("The model hardly knows «{}».", absl::StrJoin(rare, "», «")));
  return notes;
}

}  // namespace

int why_command(CommandLine& line) {
  std::string path, text, word, instead;
  Strings ablated;
  MachineSettings machine{.device = DeviceChoice::cpu};
  bool json = false;
  line.add_model(path);
  line.add({"text", "The start of a sentence", text, "STRING"}, Use::required_once);
  line.add({"word", "The word that may come next", word, "WORD"}, Use::required_once);
  line.add({"instead", "A rival for its place", instead, "WORD"}, Use::once);
  line.add_ablate(ablated);
  line.add_json(json);
  line.add_machine(machine);
  line.parse();
  const Model model = Model::load(path, machine, ablated);
  const WordChoice choice(model, text, word,
                          line.has("instead") ? std::optional(instead) : std::nullopt);
  const Explanation found = explain_choice(choice, progress_bar("Switching things off"));
  Strings notes = cautions(choice, found);
  const std::string typed = std::format("{} {} {}", text, word, instead);
  for (const std::string& one : notes_on_input(model, path, typed)) notes.push_back(one);
  print(json ? why_json(choice, found, notes) : why_text(choice, found, notes));
  return 0;
}

}  // namespace intibah
