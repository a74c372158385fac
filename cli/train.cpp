#include "cli/train.h"

#include <nlohmann/json.hpp>

#include "cli/commands.h"
#include "cli/progress.h"
#include "inspect/report.h"
#include "inspect/trace.h"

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

void write_report(const fs::path& run, const Model& model) {
  write_file(run / "report.html", report_page(read_file(run / "metrics.jsonl"), read_file(run / "config.toml"), model.samples(3, 80)));
}

// Tells the user how the run is going.
class Reporter {
 public:
  Reporter(const fs::path& run, const RunSettings& settings, Model model)
      : run_(run), settings_(settings), model_(std::move(model)) {}

  void sized(int64_t steps) {
    settings_.train.steps = steps;
    write_config(run_, settings_);
    note("The run will take {} steps.", steps);
  }

  void stepped(const Metrics& now) {
    const TrainSettings& train = settings_.train;
    const double share = train.steps > 0 ? 1.0 * now.step / train.steps : now.seconds / (60 * train.minutes);
    bar_.show(share, std::format("step {}  loss {:.3f}  {:.0f} tokens/s  epoch {:.1f}  {} left", now.step, now.loss,
                                 now.tokens_per_second, now.epoch, duration_text(now.seconds / share - now.seconds)));
    if (!now.validation) return;
    note("Step {}: validation loss {:.3f}, {:.3f} bits per byte", now.step, now.validation->loss, now.validation->bits_per_byte);
    if (now.epoch > 4 && train.max_epochs == 0 && !std::exchange(warned_, true)) {
      warn("{:.1f} epochs so far: the model may overfit, learning this text by heart. The best weights are kept.", now.epoch);
    }
    if (since_report_.seconds() < 20) return;
    write_report(run_, model_);
    since_report_ = Stopwatch();
  }

 private:
  fs::path run_;
  RunSettings settings_;
  Model model_;
  ProgressBar bar_;
  Stopwatch since_report_;
  bool warned_ = false;
};

void summarize(const fs::path& run, const RunSettings& settings, const Progress& progress, std::ostream& out, bool json) {
  release_memory();
  const Model best = Model::load(run, settings.machine);
  const Validation result = validate(*best.gpt, TokenFile(run / "data/val.tokens"), 1 << 20, best.pass.backend);
  write_report(run, best);
  const int64_t tokens = progress.step * settings.train.step.sequences() * settings.model.context;
  if (json) {
    out << nlohmann::ordered_json{{"steps", progress.step}, {"tokens", tokens}, {"seconds", progress.seconds},
                                        {"tokens_per_second", tokens / progress.step_seconds},
                                        {"parameters", best.gpt->config().parameters()}, {"best_step", best.step},
                                        {"val_loss", result.loss}, {"val_bits_per_byte", result.bits_per_byte}} << '\n';
    return;
  }
  out << std::format("Trained {} steps in {}, at {:.0f} tokens a second.\n"
                           "The best model, from step {}, scores {:.3f} bits per byte: {}\nCurves and samples: {}\n",
                           progress.step, duration_text(progress.seconds), tokens / progress.step_seconds, best.step,
                           result.bits_per_byte, (run / "model").string(), (run / "report.html").string());
}

// Opens the run, trains it and prints its summary. Returns the exit status.
int train_run(RunRequest request, std::ostream& out, bool json) {
  const fs::path run = request.run;
  const Ranks ranks = Ranks::join();
  std::optional<FolderLock> lock;
  std::string first_step, config;
  if (ranks.leads()) {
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
  if (ranks.leads()) {
    note("{} layers of width {} with {} heads, context {}, vocabulary {}: {:.2f} million weights.\n"
         "{} sequences a step on {}, from step {}.", shape.layers, shape.width, shape.heads, shape.context, shape.vocab_size,
         shape.parameters() / 1e6, settings.train.step.sequences(),
         std::format("{} × {}", ranks.count, machine.device.is_cpu() ? std::format("{} threads", at::get_num_threads()) : "GPU"), first_step);
  }

  const TrainResult result = [&] {
    Reporter reporter(run, settings, {gpt, tokenizer, 0, {machine.backend}});
    return train(run, gpt, settings.train, std::stoll(first_step), machine.backend, ranks,
                 {std::bind_front(&Reporter::sized, &reporter), std::bind_front(&Reporter::stepped, &reporter)});
  }();
  if (ranks.leads() && result.stop_signal != 0) {
    note("Stopped and saved at step {}. Go on with: intibah train -o {} --resume", result.progress.step, run.string());
  } else if (ranks.leads()) {
    summarize(run, settings, result.progress, out, json);
  }
  ranks.leave();
  return result.stop_signal != 0 ? 128 + result.stop_signal : 0;
}

}  // namespace

Options request_options(RunRequest& request) {
  Option output = text("output", request.run, "RUN", "The run's folder");
  output.is_required = request.run.empty();
  return {output, flag("overwrite", request.overwrite, "Replace the run that is there")};
}

int train_on_own_text(RunRequest request, const std::string& name, std::string_view text) {
  const fs::path run = request.run, path = run / name;
  if (!request.overwrite && fs::exists(run) && !fs::is_empty(run) && !(fs::exists(path) && read_file(path) == text)) {
    throw UserError("{} holds something else. Choose another -o, or pass --overwrite.", request.run);
  }
  create_folder(run);
  write_file(path, text);
  request.given["text"] = {path};
  request.resume = !request.overwrite;
  return train_run(request, std::cerr, /*json=*/false);
}

void write_inspector(const fs::path& run, const Model& model, std::string_view text, HeadId head, int64_t query) {
  const TokenIds ids = model.encode(text);
  Maps maps = empty_maps(model.gpt->config(), ids, std::ssize(ids));
  maps.snapshots.push_back(take_snapshot(*model.gpt, ids, model.pass, model.step));
  write_file(run / "attention.html", maps_page(maps, model.tokenizer, head, query));
  note("\nOpen {} in a browser to see what each head looks at.", (run / "attention.html").string());
}

int train_command(const CommandLine& line) {
  RunRequest request;
  RunSettings typed;
  std::string config;
  bool json = false;
  const Given flags = line.parse(request_options(request) + Options{flag("resume", request.resume, "Go on from the last checkpoint, if there is one"),
                                               text("config", config, "FILE.toml", "Settings, under the flags' names"),
                                               json_option(json)} + typed.options());
  if (flags.contains("steps") && flags.contains("minutes")) throw UsageError("give --steps or --minutes, not both.");
  if (request.resume && request.overwrite) throw UsageError("give --resume or --overwrite, not both.");
  request.given = overlay(config.empty() ? Given() : read_config(config), flags);
  return train_run(request, std::cout, json);
}

}  // namespace intibah
