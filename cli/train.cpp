// The commands that take the user's text to a model: train and prepare.
#include "base/json.h"
#include "cli/commands.h"
#include "project/config.h"
#include "project/run.h"
#include "project/text.h"

namespace intibah {

int train_command(CommandLine& line) {
  RunRequest request;
  const Settings defaults;
  std::string config;
  bool json = false;
  line.add({"output", "The run's folder", 0, 0, "RUN"}, request.folder, Use::required);
  line.add_overwrite(request.overwrite);
  line.add({"resume", "Go on from the last checkpoint. More --steps or --minutes extend the run"},
           request.resume);
  line.add({"config", "Settings, under the flags' names", 0, 0, "FILE.toml"}, config, Use::once);
  line.add_json(json);
  for_each_setting(line.adder(), request.flags, defaults);
  line.parse();
  if (line.has("steps") && line.has("minutes"))
    throw UsageError("give --steps or --minutes, not both.");
  if (request.resume && request.overwrite)
    throw UsageError("give --resume or --overwrite, not both.");
  if (!config.empty()) request.file = read_config(config);

  const auto [exit_status, summary] = train_run(request);
  if (summary) print(json ? summary->json() : summary->text(RunFolder(request.folder)));
  return exit_status;
}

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
  print(json ? report.json() : report.text());
  return 0;
}

}  // namespace intibah
