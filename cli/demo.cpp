// The commands that bring their own text, and end with a live page: demo and pronouns.
#include <absl/strings/str_split.h>

#include "base/json.h"
#include "cli/commands.h"
#include "inspect/page.h"
#include "inspect/pronouns.h"
#include "train/run/run.h"
#include "train/run/text.h"

namespace intibah {
namespace {

// `path`, unless another's file is there. Then it is the first free one of path-2, path-3...
fs::path free_name(const fs::path& path, const std::function<bool(const std::string&)>& is_ours) {
  fs::path name = path;
  for (int n = 2; fs::exists(name) && !is_ours(read_file(name)); ++n) {
    name.replace_filename(
        std::format("{}-{}{}", path.stem().string(), n, path.extension().string()));
  }
  return name;
}

// The text becomes RUN/name.txt. A run that is there already goes on, or stays as it is if it has
// finished. Returns the exit status.
int train_on_own_text(RunRequest request, const std::string& name, std::string_view text) {
  const fs::path folder = request.folder;
  const fs::path path =
      free_name(folder / (name + ".txt"), [&](const auto& old) { return old == text; });
  if (!request.overwrite && fs::exists(folder) && !fs::is_empty(folder) && !fs::exists(path)) {
    throw UserError("{} holds something else. Choose another -o, or pass --overwrite.",
                    request.folder);
  }
  create_folder(folder);
  if (!fs::exists(path)) write_file(path, text);
  request.flags["text"] = {path};
  request.resume = !request.overwrite;
  const RunOutcome outcome = train_run(request);
  if (outcome.summary) note("{}", outcome.summary->text(RunFolder(folder)));
  return outcome.exit_status;
}

// RUN/attention.html, a live page.
void write_inspector(const fs::path& run, const Model& model, const LiveOpening& opening) {
  const fs::path path = free_name(run / "attention.html", [](const std::string& old) {
    return old.find("<title>انتباه</title>") != std::string::npos;
  });
  write_file(path, live_page(model, opening));
  note("\nOpen {} in a browser, type a sentence, and ask why the model chooses a word.",
       path.string());
}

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
  line.add({"output", "The run's folder", request.folder, "RUN"});
  line.add_overwrite(request.overwrite);
  line.add({"minutes", "The longest that training may take", minutes, 0, 1e6});
  MachineSettings machine;
  line.add_all(machine_settings(machine));
  line.parse();
  request.flags = line.given(machine_settings(machine));

  std::string stories;
  for (const auto& [name, content] : embedded_files()) {
    if (name.starts_with("data/stories/")) stories.append(content) += "\n\n";
  }
  request.flags["minutes"] = {std::format("{}", minutes)};
  if (const int status = train_on_own_text(request, "stories", without_titles(stories));
      status != 0)
    return status;

  const Model model = Model::load(request.folder);
  for (const std::string& sample : model.samples(3, 70)) print('\n' + sample + '\n');
  write_inspector(request.folder, model, {});
  return 0;
}

int pronouns_command(CommandLine& line) {
  constexpr int64_t kTrainingSentences = 100000, kTestSentences = 500;
  RunRequest request{.folder = "runs/pronouns"};
  int64_t seed = 1, steps = 1500;
  bool json = false;
  line.add({"output", "The run's folder", request.folder, "RUN"});
  line.add_overwrite(request.overwrite);
  line.add({"seed", "For the sentences and the training", seed, 0, INT64_MAX});
  line.add({"steps", "How long to train", steps, 1, 1'000'000'000});
  line.add_json(json);
  MachineSettings machine;
  line.add_all(machine_settings(machine));
  line.parse();
  request.flags = line.given(machine_settings(machine));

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
  write_inspector(
      request.folder, model,
      {.text = cat.text, .head = head, .query = pronoun, .language = toy_language(request.folder)});
  return 0;
}

}  // namespace intibah
