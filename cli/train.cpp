#include "cli/commands.h"
#include "project/config.h"
#include "project/run.h"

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

}  // namespace intibah
