#include "cli/run_folder.h"

#include <fstream>

#include "cli/incoming_data.h"
#include "cli/model.h"
#include "cli/plan.h"

namespace intibah {
namespace {

constexpr std::string_view kConfigHeading =
    "# The settings of an Intibah run. `intibah train --config` repeats it.\n";
constexpr std::array kRunFiles{"checkpoints", "model", "metrics.jsonl", "report.html"};

bool gives_any(const Given& given, std::initializer_list<const char*> names) {
  return std::ranges::any_of(names, [&](const char* name) { return given.contains(name); });
}

bool is_inside(const fs::path& path, const fs::path& folder) {
  const fs::path relative = fs::weakly_canonical(fs::absolute(path))
                                .lexically_relative(fs::weakly_canonical(fs::absolute(folder)));
  return *relative.begin() != "..";
}

bool is_run(const fs::path& run) {
  return !checkpoint_steps(run).empty() ||
         (fs::is_regular_file(run / "config.toml") &&
          read_file(run / "config.toml").starts_with(kConfigHeading));
}

double available_memory() {
  const double physical = 1.0 * sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  double limit = 0;  // Of a container or a Slurm job.
  return std::ifstream("/sys/fs/cgroup/memory.max") >> limit ? std::min(physical, limit) : physical;
}

void check_resources(const RunSettings& settings, const Machine& machine, int64_t ranks) {
  if (settings.train.step.sequences() < ranks) {
    throw UsageError("{} processes cannot share a step of {} sequences. Raise --batch-size.", ranks,
                     settings.train.step.sequences());
  }
  const double needed = training_memory(settings.model, settings.train.step, machine.backend);
  if (machine.device.is_cpu() && needed > available_memory()) {
    throw UserError(
        "training needs about {:.1f} GB of memory, and this computer has {:.1f} GB. Lower "
        "--width, --layers, --context or --batch-size.",
        needed / 1e9, available_memory() / 1e9);
  }
}

// Refuses to start where that would destroy something unasked.
void check_folder(const RunRequest& request, const RunSettings& settings) {
  const fs::path run = request.run;
  if (is_run(run) && !request.resume && !request.overwrite) {
    throw UserError(
        "{} already holds a run. Go on with --resume, replace it with --overwrite, or "
        "choose another folder.",
        run.string());
  }
  Strings written(kRunFiles.begin(), kRunFiles.end());
  Strings inputs = settings.text.paths;
  inputs.insert(inputs.end(), settings.text.val_paths.begin(), settings.text.val_paths.end());
  if (!settings.init.empty()) inputs.push_back(model_folder(settings.init));
  for (const std::string& input : inputs) {
    for (const std::string& name : written) {
      if (!is_inside(input, run / name)) continue;
      throw UserError("{} would be replaced by the run that needs it. Choose another -o.", input);
    }
  }
  written.emplace_back("config.toml");
  if (!is_inside(inputs[0], run / "data") || !is_prepared(inputs[0])) {
    written.insert(written.end(),
                   {"data/train.tokens", "data/val.tokens", "data/data.json", "data/tokenizer"});
  }
  for (const std::string& name : written) {
    if (is_run(run) || !fs::exists(run / name)) continue;
    throw UserError("{} is not a run, and training would replace its {}. Choose another -o.",
                    run.string(), name);
  }
}

// Prepared data has been through these already.
void check_nothing_to_prepare(RunSettings settings) {
  RunSettings usual;
  const Options asked = settings.text_options(), defaults = usual.text_options();
  for (size_t i = 0; i < asked.size(); ++i) {
    const std::string& name = asked[i].name;
    if (name == "text" || name == "preset" || name == "seed" || name == "vocab-size") continue;
    if (asked[i].get() == defaults[i].get()) continue;
    throw UsageError(
        "--{} cannot change {}, which is already prepared. Leave it out, or give the text.", name,
        settings.text.paths[0]);
  }
}

// A plan, if the user gave a time and left the model's size open.
Given plan_for(const Given& given, const RunSettings& settings, double speed, int64_t text_bytes) {
  if (settings.train.steps > 0 ||
      gives_any(given, {"preset", "layers", "width", "heads", "feed-forward"}))
    return {};
  if (given.contains("init"))
    return {{"max-epochs", {"4"}}};  // It has its size, and less to learn.
  return plan_run(speed * 60 * settings.train.minutes, text_bytes);
}

void start_run(const RunRequest& request, const Given& given, int64_t ranks) {
  RunSettings settings = resolve(given);
  if (settings.text.paths.empty())
    throw UsageError("name the text to train on: files, folders, - or prepared data.");
  check_folder(request, settings);
  const Machine machine = start_machine(settings.machine);
  check_resources(settings, machine, ranks);
  const double speed = settings.train.steps == 0 ? ranks * measure_speed(machine) : 0;

  const IncomingData data(request.run, settings.text.paths);
  if (data.from_text()) {
    std::cerr
        << prepare_text(settings, data.folder(), [&](int64_t text_bytes) {
             return resolve(given, plan_for(given, settings, speed, text_bytes)).model.vocab_size;
           }).text();
  } else {
    check_nothing_to_prepare(settings);
  }
  const TokenHeader tokens = TokenFile(data.folder() / "train.tokens").header();
  const TokenHeader val = TokenFile(data.folder() / "val.tokens").header();
  const Given plan = plan_for(given, settings, speed, tokens.text_bytes);
  settings = resolve(given, plan);
  const bool learnt = data.from_text() && settings.tokenizer.empty() && settings.init.empty();
  if (!learnt && given.contains("vocab-size") && settings.model.vocab_size != tokens.vocab_size) {
    throw UsageError("the tokenizer has {} pieces, which --vocab-size cannot change. Leave it out.",
                     tokens.vocab_size);
  }
  if (!learnt || !given.contains("vocab-size")) settings.model.vocab_size = tokens.vocab_size;

  const uint64_t fingerprint = load_tokenizer(data.folder()).fingerprint();
  if (tokens.tokenizer_fingerprint != fingerprint || val.tokenizer_fingerprint != fingerprint) {
    throw UserError("the files in {} are from different tokenizers. Prepare the text again.",
                    data.folder().string());
  }
  if (!settings.init.empty() && Model::load(settings.init).tokenizer.fingerprint() != fingerprint) {
    throw UserError(
        "the data was encoded with another tokenizer than that of {0}. Prepare it with "
        "--tokenizer {0}.",
        settings.init);
  }
  if (tokens.count <= settings.model.context) {
    throw UserError(
        "the text makes {} training tokens, and a context of {} needs at least {}. Add "
        "text, or lower --context.",
        tokens.count, settings.model.context, settings.model.context + 1);
  }
  check_resources(settings, machine, ranks);
  if (!plan.empty()) {
    note("Chose the settings for a {}-minute run on {:.1f} MB of text.", settings.train.minutes,
         tokens.text_bytes / 1e6);
  }

  for (const char* name : kRunFiles) remove_at_once(fs::path(request.run) / name);
  write_config(request.run, settings);
  data.publish();
}

// Text that is named again must still be the run's. It then also mends a damaged RUN/data.
void check_same_text(const fs::path& run, RunSettings settings, const Progress& progress) {
  const IncomingData data(run, settings.text.paths);
  settings.tokenizer = checkpoint_path(run, progress.step);
  if (data.from_text()) prepare_text(settings, data.folder(), nullptr);
  if (data_checksum(data.folder()) != progress.data_checksum) {
    throw UserError(
        "cannot resume {}: this is not the text, or the tokenizer, that it was trained "
        "on. Name no text to go on with the run's own, or start a new run with --init.",
        run.string());
  }
  data.publish();
}

void resume_run(const RunRequest& request, const Progress& progress, int64_t ranks) {
  const fs::path run = request.run;
  RunSettings recorded;
  assign(recorded.options(), read_config(checkpoint_path(run, progress.step) / "config.toml"));
  RunSettings asked = recorded;
  assign(asked.options(), request.given);
  const Options before = recorded.options(), after = asked.options();
  const Given changeable{{"text", {}},
                         {"val", {}},
                         {"tokenizer", {}},
                         {"threads", {}},
                         {"device", {}},
                         {"kernels", {}},
                         {"eval-every", {}},
                         {"checkpoint-every", {}},
                         {"keep-checkpoints", {}}};
  for (size_t i = 0; i < before.size(); ++i) {
    const Strings was = before[i].get();
    if (was == after[i].get()) continue;
    if (!changeable.contains(before[i].name)) {
      throw UserError(
          "cannot resume {} with another --{}: it began with {}. Leave that out, or start "
          "a new run with --init.",
          run.string(), before[i].name, was.empty() ? "none" : was[0]);
    }
  }
  check_resources(asked, start_machine(asked.machine), ranks);
  const bool gone = asked.text.paths == recorded.text.paths && asked.text.paths[0] != "-" &&
                    !fs::exists(asked.text.paths[0]);
  if (gives_any(request.given, {"text", "val"}) && !gone) check_same_text(run, asked, progress);

  const auto config_in = [](const fs::path& folder) {
    return fs::exists(folder / "config.toml") ? read_file(folder / "config.toml") : "";
  };
  if (config_in(run) != config_in(checkpoint_path(run, progress.step))) {
    warn("{} differs from the checkpoint's copy, which takes its place.",
         (run / "config.toml").string());
  }
  write_config(run, asked);
  load_tokenizer(checkpoint_path(run, progress.step)).save(run / "data/tokenizer");
}

}  // namespace

int64_t open_run(const RunRequest& request, int64_t ranks) {
  const auto progress = request.resume ? latest_checkpoint(request.run) : std::nullopt;
  if (progress) {
    resume_run(request, *progress, ranks);
    return progress->step;
  }
  const bool recorded = request.resume && is_run(request.run) && !request.given.contains("text");
  start_run(request,
            overlay(recorded ? read_config(fs::path(request.run) / "config.toml") : Given(),
                    request.given),
            ranks);
  return 0;
}

void write_config(const fs::path& run, RunSettings settings) {
  write_file(run / "config.toml", std::string(kConfigHeading) + to_toml(settings.options()));
}

}  // namespace intibah
