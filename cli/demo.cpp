#include <absl/strings/str_split.h>

#include "base/embedded.h"
#include "cli/commands.h"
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

}  // namespace intibah
