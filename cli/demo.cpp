#include "base/embedded.h"
#include "cli/commands.h"
#include "cli/showcase.h"

namespace intibah {

int demo_command(const CommandLine& line) {
  RunRequest request{.run = "runs/demo"};
  double minutes = 1;
  line.parse(request_options(request) +
             Options{number("minutes", minutes, 0, 1e6, "The longest that training may take")});
  std::string stories;
  for (const auto& [name, content] : embedded_files()) {
    if (name.starts_with("data/stories/")) stories.append(content) += "\n\n";
  }
  request.given = {{"minutes", {std::format("{}", minutes)}}};
  if (const int status = train_on_own_text(request, "stories.txt", stories); status != 0)
    return status;

  const Model model = Model::load(request.run);
  for (const std::string& sample : model.samples(3, 70)) std::cout << '\n' << sample << '\n';
  write_inspector(request.run, model, "دخلت القطة الصغيرة الحديقة، ثم نامت تحت الشجرة الكبيرة.", {},
                  -1);
  return 0;
}

}  // namespace intibah
