// The commands that take the user's text to a model: train and prepare.
#include "base/json.h"
#include "cli/commands.h"
#include "train/run/run.h"
#include "train/run/text.h"

namespace intibah {
namespace {

void advise_on_little_text(const RunFolder& run) {
  constexpr int64_t kLittleText = 3'000'000;
  const auto bytes = JsonFile(run.data().report()).get<int64_t>("train_bytes");
  if (bytes >= kLittleText || !parse_settings(read_config(run.config())).init.empty()) return;
  note(
      "With only {:.2g} MB of text, starting from a model would do better. Train one on more "
      "Arabic, such as Wikipedia, and give it here as --init MODEL.",
      bytes / 1e6);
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

int prepare_command(CommandLine& line) {
  Settings flags;
  std::string output;
  int64_t count = 0;
  bool json = false;
  line.add({"output", "The folder to write", output, "DATA"});
  line.add({"preview", "Print this many documents as they would be learnt, and write nothing",
            count, 1, INT32_MAX});
  line.add_all(all_settings(flags), {"text", "val", "preset", "seed", "threads"});
  for (const Setting& setting : all_settings(flags)) {
    if (setting.group == Group::reading || setting.group == Group::cleaning) line.add(setting);
  }
  line.add_json(json);
  line.parse();
  if (flags.text.paths.empty()) throw UsageError("name the text to prepare: files, folders or -.");
  const Choices chosen = line.given(all_settings(flags));
  if (count > 0) {
    ProgressBar bar;
    const Strings documents =
        preview(text_settings(chosen), count,
                [&](std::string_view stage, double share) { bar.show(share, stage); });
    for (int64_t number = 0; const std::string& text : documents) {
      print(json ? json_line({{"text", text}})
                 : std::format("--- document {}, {} bytes\n{}\n", ++number, text.size(), text));
    }
    return 0;
  }
  if (output.empty()) throw UsageError("--output is required, unless you ask for a --preview.");
  // All that a preset says about text is its vocabulary, so here that must take effect.
  if (!flags.tokenizer.empty())
    check_vocab_size(with_preset(chosen), load_tokenizer(flags.tokenizer).vocab_size());
  if (const auto run = RunFolder::owner_of(output))
    throw UserError("{} belongs to the run in {}. Choose another -o.", output,
                    run->root().string());
  const Descriptor lock = lock_folder(output);
  const PrepareReport report = prepare_text(chosen, output);
  print(json ? report.json() : report.text());
  return 0;
}

}  // namespace intibah
