#include "cli/train.h"

#include "cli/commands.h"
#include "cli/reporter.h"

namespace intibah {
namespace {

// So that the recorded settings mean the same from any folder.
void make_paths_absolute(Given& given) {
  for (const char* name : {"text", "val", "tokenizer", "init"}) {
    if (!given.contains(name)) continue;
    for (std::string& path : given[name]) {
      if (path.empty()) throw UsageError("the path for {} is empty.", name);
      if (path != "-") path = fs::weakly_canonical(fs::absolute(path));
    }
  }
}

}  // namespace

Options request_options(RunRequest& request) {
  Option output = text("output", request.run, "RUN", "The run's folder");
  output.is_required = request.run.empty();
  return {output, flag("overwrite", request.overwrite, "Replace the run that is there")};
}

int train_run(RunRequest request, std::ostream& out, bool json) {
  const fs::path run = request.run;
  const Ranks ranks = Ranks::join();
  std::optional<FolderLock> lock;
  std::string first_step, config;
  if (ranks.is_root()) {
    make_paths_absolute(request.given);
    lock.emplace(run);
    first_step = std::to_string(open_run(request, ranks.count));
    config = read_file(run / "config.toml");
  }
  ranks.broadcast(first_step);
  ranks.broadcast(config);
  RunSettings settings;
  parse_toml(config, settings.options(), "config.toml");

  const Machine machine = start_machine(settings.machine, ranks.local_rank);
  const Tokenizer tokenizer = load_tokenizer(run / "data/tokenizer");
  ModelConfig shape = settings.model;
  shape.vocab_size = tokenizer.vocab_size();
  const auto gpt = std::make_shared<Gpt>(shape, settings.train.step.seed);
  if (!settings.init.empty() && first_step == "0") {
    load_tensors(model_folder(settings.init) / "model.safetensors", named_weights(*gpt));
  }
  gpt->to(machine.device);
  ranks.broadcast(gpt->parameters(), 0);  // Other processors may draw other last bits.
  if (ranks.is_root()) announce(settings, *gpt, ranks.count, std::stoll(first_step));

  const TrainResult result = [&] {
    Reporter reporter(run, settings, {gpt, tokenizer, 0, {machine.backend}});
    return train(run, gpt, settings.train, std::stoll(first_step), machine.backend, ranks,
                 {std::bind_front(&Reporter::sized, &reporter),
                  std::bind_front(&Reporter::stepped, &reporter)});
  }();
  if (ranks.is_root() && result.stop_signal != 0) {
    note("Stopped and saved at step {}. Go on with: intibah train -o {} --resume",
         result.progress.step, run.string());
  } else if (ranks.is_root()) {
    summarize(run, settings, result.progress, out, json);
  }
  ranks.leave();
  return result.stop_signal != 0 ? 128 + result.stop_signal : 0;
}

int train_command(const CommandLine& line) {
  RunRequest request;
  RunSettings typed;
  std::string config;
  bool json = false;
  const Given flags = line.parse(
      request_options(request) +
      Options{flag("resume", request.resume, "Go on from the last checkpoint, if there is one"),
              text("config", config, "FILE.toml", "Settings, under the flags' names"),
              json_option(json)} +
      typed.options());
  if (flags.contains("steps") && flags.contains("minutes"))
    throw UsageError("give --steps or --minutes, not both.");
  if (request.resume && request.overwrite)
    throw UsageError("give --resume or --overwrite, not both.");
  request.given = overlay(config.empty() ? Given() : read_config(config), flags);
  return train_run(request, std::cout, json);
}

}  // namespace intibah
