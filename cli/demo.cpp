// The commands that bring their own text, and end with a live page: demo and pronouns.
#include <absl/strings/str_split.h>

#include "base/files.h"
#include "base/json.h"
#include "cli/commands.h"
#include "inspect/pronouns.h"
#include "project/showcase.h"

namespace intibah {
namespace {

// A story's first line is its title. A model that learnt those would take each prompt for one.
std::string without_titles(std::string_view stories) {
  std::string text;
  for (const std::string_view story : absl::StrSplit(stories, "\n\n", absl::SkipWhitespace()))
    text.append(story.substr(story.find('\n', 1) + 1)) += "\n\n";
  return text;
}

}  // namespace

int demo_command(CommandLine& line) {
  RunRequest request{.folder = "runs/demo"};
  double minutes = 1;
  line.add({"output", "The run's folder", 0, 0, "RUN"}, request.folder);
  line.add_overwrite(request.overwrite);
  line.add({"minutes", "The longest that training may take", 0, 1e6}, minutes);
  line.add_machine(request.flags.machine);
  line.parse();

  std::string stories;
  for (const auto& [name, content] : embedded_files()) {
    if (name.starts_with("data/stories/")) stories.append(content) += "\n\n";
  }
  // A demo that a folder holds already goes on with the text that it had.
  const fs::path earlier = fs::path(request.folder) / "stories.txt";
  if (request.overwrite || !fs::exists(earlier) || read_file(earlier) != stories)
    stories = without_titles(stories);
  request.flags.schedule.minutes = minutes;
  if (const int status = train_on_own_text(request, "stories", stories); status != 0) return status;

  const Model model = Model::load(request.folder);
  for (const std::string& sample : model.samples(3, 70)) print('\n' + sample + '\n');
  write_inspector(request.folder, model, kSampleSentence, {});
  return 0;
}

int pronouns_command(CommandLine& line) {
  constexpr int64_t kTrainingSentences = 100000, kTestSentences = 500;
  RunRequest request{.folder = "runs/pronouns"};
  int64_t seed = 1, steps = 1500;
  bool json = false;
  line.add({"output", "The run's folder", 0, 0, "RUN"}, request.folder);
  line.add_overwrite(request.overwrite);
  line.add({"seed", "For the sentences and the training", 0, INT64_MAX}, seed);
  line.add({"steps", "How long to train", 1, 1e9}, steps);
  line.add_json(json);
  line.add_machine(request.flags.machine);
  line.parse();

  std::string text;
  for (const PronounSentence& sentence : training_sentences(kTrainingSentences, seed))
    text += sentence.text + "\n\n";
  request.flags.model = {.vocab_size = 640, .layers = 2, .width = 64, .heads = 2, .context = 32};
  request.flags.step = {.batch_size = 32, .seed = seed, .optimizer = {.weight_decay = 0.1}};
  request.flags.schedule.steps = steps;
  if (const int status = train_on_own_text(request, "sentences", text); status != 0) return status;

  const Model model = Model::load(request.folder);
  const auto test = [&](Contrast contrast, std::vector<HeadId> off) {
    return test_pronouns(*model.gpt, model.tokenizer,
                         test_sentences(kTestSentences, contrast, seed),
                         {.backend = model.options.backend, .ablated = std::move(off)});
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
  print(json ? json_line(report) : table);

  const PronounSentence cat = cat_sentence();
  const int64_t pronoun = std::ssize(model.encode(cat.text.substr(0, cat.pronoun_end))) - 1;
  write_inspector(request.folder, model, cat.text, {.head = head, .query = pronoun});
  return 0;
}

}  // namespace intibah
