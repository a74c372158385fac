#include "inspect/pronouns.h"

#include "base/json.h"
#include "cli/commands.h"
#include "cli/own_text.h"

namespace intibah {

int pronouns_command(CommandLine& line) {
  constexpr int64_t kTrainingSentences = 100000, kTestSentences = 500;
  RunRequest request{.folder = "runs/pronouns"};
  int64_t seed = 1, steps = 1500;
  bool json = false;
  line.add({"seed", "For the sentences and the training", seed, 0, INT64_MAX});
  line.add({"steps", "How long to train", steps, 1, 1'000'000'000});
  line.add_json(json);
  parse_run_flags(line, request);

  std::string text;
  for (const PronounSentence& sentence : training_sentences(kTrainingSentences, seed))
    text += sentence.text + "\n\n";
  request.flags.insert({{"vocab-size", {"640"}},
                        {"softmax", {"full"}},  // So few pieces are cheap to score.
                        {"layers", {"2"}},
                        {"width", {"64"}},
                        {"heads", {"2"}},
                        {"context", {"32"}},
                        {"batch-size", {"32"}},
                        {"weight-decay", {"0.1"}},
                        {"seed", {std::to_string(seed)}},
                        {"steps", {std::to_string(steps)}}});
  request.flags["text"] = {keep_sentences(request, text)};
  if (const int status = train_or_resume(request); status != 0) return status;

  const Model model = Model::load(request.folder);
  const auto test = [&](Contrast contrast, std::vector<HeadId> off) {
    return test_pronouns(*model.gpt, model.tokenizer,
                         test_sentences(kTestSentences, contrast, seed),
                         {.backend = model.options.backend, .ablated = std::move(off)});
  };
  const std::array results{test(Contrast::grammar, {}), test(Contrast::meaning, {})};
  const PronounVerdict verdict = pronoun_verdict(results[0], results[1], kTestSentences);
  const HeadId head = verdict.head;

  nlohmann::ordered_json report = {
      {"layer", head.layer}, {"head", head.head}, {"clear", verdict.is_clear}};
  std::string table = std::format(
      "\n{}\nOn unseen pairs of nouns, with head {}:\n\n"
      "told apart by  accuracy  chance  weight on the noun  accuracy with the head off\n",
      verdict.text, head.name());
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
  print(json ? json_line(report) : table);

  const PronounSentence cat = cat_sentence();
  const int64_t pronoun = std::ssize(model.encode(cat.text.substr(0, cat.pronoun_end))) - 1;
  write_live_page(request.folder, model, {.text = cat.text, .head = head, .query = pronoun});
  return 0;
}

}  // namespace intibah
