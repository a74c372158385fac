#include "base/json.h"
#include "cli/commands.h"
#include "project/text.h"

namespace intibah {

int prepare_command(CommandLine& line) {
  Choices chosen;
  const Settings defaults;
  std::string output;
  int64_t preview = 0;
  bool json = false;
  for_each_text_setting(line.adder(), chosen, defaults);
  line.add({"output", "The folder to write", 0, 0, "DATA"}, output);
  line.add(
      {"preview", "Print this many documents as they would be learnt, and write nothing", 1, 1e9},
      preview);
  line.add(threads_setting(), chosen.machine.threads, defaults.machine.threads, Use::any);
  line.add_json(json);
  line.parse();
  if (!chosen.text.paths) throw UsageError("name the text to prepare: files, folders or -.");
  if (preview > 0) {
    for (int64_t number = 0; const std::string& text : preview_documents(chosen, preview)) {
      print(json ? json_line({{"text", text}})
                 : std::format("--- document {}, {} bytes\n{}\n", ++number, text.size(), text));
    }
    return 0;
  }
  if (output.empty()) throw UsageError("--output is required, unless you ask for a --preview.");
  const PrepareReport report = prepare_folder(chosen, output);
  print(json ? report.json() + '\n' : report.text());
  return 0;
}

}  // namespace intibah
