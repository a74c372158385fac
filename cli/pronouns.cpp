#include "inspect/pronouns.h"

#include <nlohmann/json.hpp>

#include "cli/commands.h"
#include "cli/showcase.h"

namespace intibah {

int pronouns_command(const CommandLine& line) {
  constexpr int64_t kTrainingSentences = 100000, kTestSentences = 500;
  RunRequest request{.run = "runs/pronouns"};
  int64_t seed = 1, steps = 1500;
  bool json = false;
  line.parse(request_options(request) +
             Options{number("seed", seed, 0, INT64_MAX, "For the sentences and the training"),
                     number("steps", steps, 1, INT32_MAX, "How long to train"), json_option(json)});
  std::string text;
  for (const PronounSentence& sentence : training_sentences(kTrainingSentences, seed))
    text += sentence.text + "\n\n";
  request.given = {{"layers", {"2"}},
                   {"heads", {"2"}},
                   {"width", {"64"}},
                   {"context", {"32"}},
                   {"vocab-size", {"640"}},
                   {"batch-size", {"32"}},
                   {"weight-decay", {"0.1"}},
                   {"steps", {std::to_string(steps)}},
                   {"seed", {std::to_string(seed)}}};
  if (const int status = train_on_own_text(request, "sentences.txt", text); status != 0)
    return status;

  const Model model = Model::load(request.run);
  const auto test = [&](Contrast contrast, std::vector<HeadId> off) {
    return test_pronouns(*model.gpt, model.tokenizer,
                         test_sentences(kTestSentences, contrast, seed),
                         {.backend = model.pass.backend, .ablated = std::move(off)});
  };
  const std::array results{test(Contrast::grammar, {}), test(Contrast::meaning, {})};
  const Tensor links = (results[0].links + results[1].links) / 2;
  const int64_t strongest = links.argmax().item<int64_t>();
  const HeadId head{strongest / links.size(1), strongest % links.size(1)};

  nlohmann::ordered_json report = {{"layer", head.layer}, {"head", head.head}};
  std::string table = std::format(
      "\nHead {}.{} links the pronoun to its noun most strongly. On unseen pairs of nouns:\n\n"
      "told apart by  accuracy  chance  weight on the noun  accuracy with the head off\n",
      head.layer, head.head);
  for (const Contrast contrast : {Contrast::grammar, Contrast::meaning}) {
    const char* name = contrast == Contrast::grammar ? "grammar" : "meaning";
    const PronounResult& result = results[static_cast<int>(contrast)];
    const double weight = result.links[head.layer][head.head].item<double>(),
                 without = test(contrast, {head}).accuracy;
    report[name] = {{"sentences", kTestSentences},
                    {"accuracy", result.accuracy},
                    {"chance", result.chance},
                    {"weight_on_noun", weight},
                    {"accuracy_without_head", without}};
    table += std::format("{:13}{:9.1f}%{:7.1f}%{:20.2f}{:27.1f}%\n", name, 100 * result.accuracy,
                         100 * result.chance, weight, 100 * without);
  }
  std::cout << (json ? report.dump() + '\n' : table);

  const PronounSentence cat = cat_sentence();
  write_inspector(request.run, model, cat.text, head,
                  std::ssize(model.encode(cat.text.substr(0, cat.pronoun_end))) - 1);
  return 0;
}

}  // namespace intibah
