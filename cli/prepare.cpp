#include "cli/commands.h"
#include "project/text.h"

namespace intibah {

int prepare_command(CommandLine& line) {
  Choices chosen;
  const Settings defaults;
  std::string output;
  bool json = false;
  for_each_text_setting(line.adder(), chosen, defaults);
  line.add({"output", "The folder to write", 0, 0, "DATA"}, output, Use::required);
  line.add(threads_setting(), chosen.machine.threads, defaults.machine.threads, Use::any);
  line.add_json(json);
  line.parse();
  if (!chosen.text.paths) throw UsageError("name the text to prepare: files, folders or -.");
  const PrepareReport report = prepare_folder(chosen, output);
  print(json ? report.json() + '\n' : report.text());
  return 0;
}

}  // namespace intibah
