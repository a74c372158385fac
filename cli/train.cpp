#include "base/json.h"
#include "cli/commands.h"
#include "experiment/run.h"

namespace intibah {
namespace {

void advise_on_little_text(const RunFolder& run) {
  constexpr int64_t kLittleText = 3'000'000;
  const auto bytes = JsonFile(run.data().report()).get<int64_t>("train_bytes");
  if (bytes >= kLittleText || !settings_of(read_config(run.config())).init.empty()) return;
  note(
      "With under {} MB of text, starting from a model may do better. Train one on more Arabic, "
      "such as Wikipedia, and give it here as --init MODEL.",
      kLittleText / 1'000'000);
}

}  // namespace

int train_command(CommandLine& line) {
  RunRequest request;
  Settings flags;
  std::string config;
  bool json = false;
  line.add({"output", "The run's folder", request.folder, "RUN"}, Use::required);
  line.add_all(all_settings(flags));
  line.add({"resume", "Go on from the last checkpoint, to any new --minutes or --steps",
            request.resume});
  line.add_overwrite(request.overwrite);
  line.add({"config", "Settings, under the flags' names", config, "FILE.toml"}, Use::once);
  line.add_json(json);
  line.parse();
  if (line.has("steps") && line.has("minutes"))
    throw UsageError("give --steps or --minutes, not both.");
  if (request.resume && request.overwrite)
    throw UsageError("give --resume or --overwrite, not both.");
  request.flags = line.given(all_settings(flags));
  if (!config.empty()) request.file = read_config(config);

  const auto [exit_status, summary] = train_run(request);
  if (!summary) return exit_status;
  const RunFolder run(request.folder);
  print(json ? summary->json() : summary->text(run));
  advise_on_little_text(run);
  return 0;
}

}  // namespace intibah
