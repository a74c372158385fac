#include "base/embedded.h"
#include "cli/commands.h"
#include "project/showcase.h"

namespace intibah {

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
  request.flags.schedule.minutes = minutes;
  if (const int status = train_on_own_text(request, "stories", stories); status != 0) return status;

  const Model model = Model::load(request.folder);
  for (const std::string& sample : model.samples(3, 70)) print('\n' + sample + '\n');
  write_inspector(request.folder, model, "دخلت القطة الصغيرة الحديقة، ثم نامت تحت الشجرة الكبيرة.",
                  {}, -1);
  return 0;
}

}  // namespace intibah
