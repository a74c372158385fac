#include "inspect/why.h"

#include "base/json.h"
#include "cli/commands.h"

namespace intibah {
namespace {

std::string why_json(const WordChoice& choice, const Explanation& found) {
  const int64_t heads = choice.model().gpt->config().heads;
  nlohmann::ordered_json out = {{"probability", std::exp(found.log_probabilities[0])},
                                {"instead_probability", nullptr},
                                {"margin", found.margin},
                                {"last_word_margin", found.last_word_margin},
                                {"verdict", verdict(choice, found)},
                                {"words", nlohmann::json::array()}};
  if (found.log_probabilities.size() > 1)
    out["instead_probability"] = std::exp(found.log_probabilities[1]);
  for (size_t n = 0; const Word& word : choice.earlier_words())
    out["words"].push_back({{"word", word.label}, {"effect", found.word_effects[n++]}});
  for (int64_t n = 0; n < std::ssize(found.head_effects); ++n) {
    out["heads"].push_back(
        {{"layer", n / heads}, {"head", n % heads}, {"effect", found.head_effects[n]}});
  }
  return json_line(out);
}

// Words come last on a line that starts in Latin, so that no terminal reorders the numbers.
std::string why_text(const WordChoice& choice, const Explanation& found) {
  std::string text = verdict(choice, found) + "\n\n";
  for (size_t n = 0; const std::string& name : choice.names())
    text += std::format("P = {:<10.3g} {}\n", std::exp(found.log_probabilities[n++]), name);
  text += std::format("\nThe margin is {:+.2f} nats, and {:+.2f} from the last word alone.\n",
                      found.margin, found.last_word_margin);
  text += "It falls by this much when a word is hidden, or a head is switched off:\n\n";
  for (size_t n = 0; const Word& word : choice.earlier_words()) {
    text += std::format("word {:<4}{:+6.2f}  {}\n", n + 1, found.word_effects[n], word.label);
    ++n;
  }
  const size_t heads = choice.model().gpt->config().heads;
  Table table{{"head"}};
  for (size_t head = 0; head < heads; ++head) table[0].push_back(std::to_string(head));
  for (size_t n = 0; n < found.head_effects.size(); ++n) {
    if (n % heads == 0) table.push_back({std::format("layer {}", n / heads)});
    table.back().push_back(std::format("{:+.2f}", found.head_effects[n]));
  }
  return text + '\n' + aligned_text(table);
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
  line.add_all(machine_settings(machine));
  line.parse();
  const Model model = Model::load(path, machine, ablated);
  const WordChoice choice(model, text, word,
                          line.has("instead") ? std::optional(instead) : std::nullopt);
  const Explanation found = explain_choice(choice, progress_bar("Switching things off"));
  print(json ? why_json(choice, found) : why_text(choice, found));
  return 0;
}

}  // namespace intibah
