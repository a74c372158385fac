#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>

#include "cli/commands.h"
#include "cli/own_text.h"
#include "data/sentences.h"

namespace intibah {
namespace {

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
  line.add({"minutes", "The longest that training may take", minutes, 0, 1e6});
  parse_run_flags(line, request);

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
  write_live_page(request.folder, model, {});
  return 0;
}

}  // namespace intibah
