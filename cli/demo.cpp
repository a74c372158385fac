// The commands that bring their own text, and end with a live page: demo and pronouns.
#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>

#include "base/json.h"
#include "cli/commands.h"
#include "data/sentences.h"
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

// Writes a text into the run's folder, unless it is there already, and returns its path.
std::string keep_text(const RunRequest& request, const std::string& name, std::string_view text) {
  const fs::path folder = request.folder;
  const fs::path path = free_name(folder / name, [&](const auto& old) { return old == text; });
  create_folder(folder);
  if (!fs::exists(path)) write_file(path, text);
  return path;
}

// The same for the generated sentences, which come first and mark the folder as the command's own.
std::string keep_sentences(const RunRequest& request, std::string_view text) {
  const fs::path folder = request.folder;
  const auto is_same = [&](const std::string& old) { return old == text; };
  const bool is_own = fs::exists(free_name(folder / kGeneratedFile, is_same));
  if (!request.overwrite && !is_own && fs::exists(folder) && !fs::is_empty(folder)) {
    throw UserError("{} holds something else. Choose another -o, or pass --overwrite.",
                    request.folder);
  }
  return keep_text(request, kGeneratedFile, text);
}

// A run that is there already goes on, or stays as it is if it has finished. Returns the exit
// status.
int train_or_resume(RunRequest request) {
  request.resume = !request.overwrite;
  const RunOutcome outcome = train_run(request);
  if (outcome.summary) note("{}", outcome.summary->text(RunFolder(request.folder)));
  return outcome.exit_status;
}

// RUN/attention.html, a live page.
void write_inspector(const fs::path& run, const Model& model, const LiveOpening& opening) {
  const fs::path path = free_name(run / "attention.html", [](const std::string& old) {
    return old.find("<title>انتباه</title>") != std::string::npos;
  });
  write_file(path,
             live_page(model, opening, {learnt_words(run), /*has_generated_sentences=*/true}));
  note("\nOpen {} in a browser, type a sentence, and ask why the model chooses a word.",
       path.string());
}

struct Stories {
  std::string training, validation;
};

// Every 25th story is held out. The others come several times, because they are far fewer than the
// generated sentences, and take more readings to learn.
Stories built_in_stories() {
  constexpr int kCopies = 5;
  std::string once;
  Stories stories;
  int number = 0;
  for (const auto& [name, content] : embedded_files()) {
    if (!name.starts_with("data/stories/")) continue;
    for (const std::string_view story : absl::StrSplit(content, "\n\n", absl::SkipWhitespace())) {
      // The first line is a title. A model that learnt those would take each prompt for one.
      const std::string_view body = absl::StripAsciiWhitespace(story.substr(story.find('\n', 1)));
      std::string& part = number++ % 25 == 24 ? stories.validation : once;
      part += std::format("{}\n\n", body);
    }
  }
  for (int copy = 0; copy < kCopies; ++copy) stories.training += once;
  return stories;
}

// A paragraph each. None has the page's first example, so that the model cannot learn that by
// heart.
std::string everyday_sentences(int count) {
  const SentenceGrammar grammar("everyday");
  Dice dice(1);
  std::string text;
  for (int n = 0; n < count; ++n) {
    const std::string sentence = grammar.write("sentence", dice);
    if (sentence.find("القطة الحديقة") == std::string::npos) text += sentence + "\n\n";
  }
  return text;
}

}  // namespace

int demo_command(CommandLine& line) {
  RunRequest request{.folder = "runs/demo"};
  double minutes = 2;
  line.add({"output", "The run's folder", request.folder, "RUN"});
  line.add_overwrite(request.overwrite);
  line.add({"minutes", "The longest that training may take", minutes, 0, 1e6});
  MachineSettings machine;
  line.add_all(machine_settings(machine));
  line.parse();
  request.flags = line.given(machine_settings(machine));

  const Stories stories = built_in_stories();
  const std::string sentences = keep_sentences(request, everyday_sentences(150'000));
  request.flags["text"] = {keep_text(request, "stories.txt", stories.training), sentences};
  request.flags["val"] = {keep_text(request, "held-out-stories.txt", stories.validation)};
  request.flags["minutes"] = {std::format("{}", minutes)};
  // The plan aims at bits per byte. For agreement, a third layer and a small vocabulary did better.
  request.flags.insert({{"keep-duplicates", {"true"}},
                        {"strip-diacritics", {"true"}},
                        {"vocab-size", {"2048"}},
                        {"layers", {"3"}},
                        {"width", {"96"}},
                        {"context", {"64"}},
                        {"batch-size", {"16"}},
                        {"learning-rate", {"0.01"}},
                        {"weight-decay", {"0.1"}},
                        {"max-epochs", {"3"}}});
  if (const int status = train_or_resume(request); status != 0) return status;

  const Model model = Model::load(request.folder);
  const Strings openings{"كان يا ما كان،", "في يوم من الأيام،", "ذات صباح،"};
  for (const std::string& sample : model.samples(openings, 50)) print('\n' + sample + '\n');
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
  request.flags["text"] = {keep_sentences(request, text)};
  if (const int status = train_or_resume(request); status != 0) return status;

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
  write_inspector(request.folder, model, {.text = cat.text, .head = head, .query = pronoun});
  return 0;
}

}  // namespace intibah
