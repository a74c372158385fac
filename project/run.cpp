#include "project/run.h"

#include <absl/cleanup/cleanup.h>

#include "base/json.h"
#include "inspect/report.h"
#include "project/card.h"
#include "project/config.h"
#include "tokenizer/tokenizer.h"
#include "train/batches.h"

namespace intibah {
namespace {

void write_report(RunFolder& run, const Strings& samples, const RunStatus& status) {
  const std::string metrics = fs::exists(run.metrics()) ? read_file(run.metrics()) : "";
  run.write_report(report_page(metrics, read_file(run.config()), samples, status));
}

Strings report_samples(const Model& model) { return model.samples(3, 80); }

// A run that failed may have no model to sample, and no room for the report either.
void report_failure(RunFolder& run, const std::exception& error) try {
  write_report(run, {}, {"failed", error.what()});
} catch (const UserError& second) {
  warn("{}", second.what());
}

void announce(const Trainer& trainer, int64_t first_step) {
  const ModelConfig& shape = trainer.model().config();
  const OptimizerSettings& optimizer = trainer.settings().optimizer;
  const int64_t threads = at::get_num_threads(), ranks = trainer.ranks().count;
  note("Model       layers {}, width {}, heads {}, context {}: {:.2f} million weights",
       shape.layers, shape.width, shape.heads, shape.context, shape.parameters() / 1e6);
  note("A step      {} sequences on {}{} in {}, with {} at rate {} and weight decay {}",
       trainer.settings().sequences(), ranks > 1 ? std::format("{} × ", ranks) : "",
       trainer.model().device().is_cpu()
           ? std::format("{} CPU thread{}", threads, threads > 1 ? "s" : "")
           : "a GPU",
       name_of(trainer.backend().precision), name_of(optimizer.kind), optimizer.learning_rate,
       optimizer.weight_decay);
  note("Pieces      {}, with the {} softmax and {} rows", shape.vocab_size,
       name_of(trainer.settings().softmax),
       trainer.settings().rows == Rows::letters ? "letter" : "plain");
  if (trainer.backend().precision == Precision::bfloat16 &&
      fastest_precision({trainer.model().device()}) != Precision::bfloat16) {
    warn(
        "bfloat16 may be slow on this hardware. Try --precision float32, which --resume takes "
        "too.");
  }
  if (first_step > 0) note("Going on from step {}.", first_step);
}

// Hears the training loop, and keeps the run's folder and the progress bar current.
class Recorder {
 public:
  Recorder(RunFolder& run, Settings& settings, const Model& model)
      : run_(run), settings_(settings), model_(model) {}

  void on_sized(const Schedule& schedule) {
    settings_.schedule = schedule;
    run_.write_config(settings_);
    note("The run will take {} steps.", schedule.steps);
  }

  void on_step(const Metrics& now) {
    run_.log(now);
    const Schedule& schedule = settings_.schedule;
    const double done = schedule.steps > 0 ? 1.0 * now.step / schedule.steps
                                           : now.seconds / (60 * schedule.minutes);
    bar_.show(done, std::format("step {}  loss {:.3f}  {:.0f} tokens/s  epoch {:.1f}  {} left",
                                now.step, now.loss, now.tokens_per_second, now.epoch,
                                duration_text(now.seconds / done - now.seconds)));
    if (now.validation) on_validation(now, *now.validation);
    if (since_report_.seconds() > kReportSeconds) report();
  }

  void on_snapshot(int64_t step) { run_.save_snapshot(model_, step); }

  void on_checkpoint(const NamedTensors& optimizer, const Progress& progress) {
    model_.gpt->zero_grad();
    release_memory();  // Or the files that are mapped below would add to the run's peak.
    run_.save_checkpoint(model_, optimizer, progress);
    run_.keep_best(progress, settings_.schedule.keep_checkpoints);
    // Only now are the model's tables known to be folded, and its numbers finite.
    if (since_samples_.seconds() > kReportSeconds) {
      samples_ = report_samples(model_);
      since_samples_ = Stopwatch();
    }
    report();
  }

 private:
  static constexpr double kReportSeconds = 20;

  void report() {
    write_report(run_, samples_, {"training"});
    since_report_ = Stopwatch();
  }

  void on_validation(const Metrics& now, const Validation& result) {
    note("Step {}: validation loss {:.3f}, {:.3f} bits per byte", now.step, result.loss,
         result.bits_per_byte);
    lowest_loss_ = std::min(lowest_loss_, result.loss);
    const bool rising = now.epoch > 1 && result.loss > 1.02 * lowest_loss_;
    if (rising && !std::exchange(warned_, true)) {
      warn(
          "the validation loss is rising after {:.1f} epochs: the model may overfit, learning this "
          "text by heart. The best weights are kept.",
          now.epoch);
    }
  }

  RunFolder& run_;
  Settings& settings_;
  const Model& model_;
  ProgressBar bar_;
  Strings samples_;
  Stopwatch since_report_, since_samples_;
  double lowest_loss_ = INFINITY;
  bool warned_ = false;
};

// Builds the model as it stood at `progress.step`, and trains it. Returns the signal that stopped
// it, or 0.
int train_from(RunFolder& run, Settings& settings, Progress& progress, Ranks ranks) {
  const Machine machine = start_machine(settings.machine, ranks.local_rank);
  const fs::path checkpoint = run.checkpoint(progress.step);
  const bool fresh = progress.step == 0;
  const Tokenizer tokenizer = Tokenizer::load(fresh ? run.data().tokenizer() : checkpoint);
  ModelConfig shape = settings.model;
  shape.vocab_size = tokenizer.vocab_size();
  const Model model{
      std::make_shared<Gpt>(shape, settings.step.seed), tokenizer, 0, {machine.backend.exact()}};
  if (!fresh || !settings.init.empty()) {
    load_tensors((fresh ? model_folder(settings.init) : checkpoint) / kWeightsFile,
                 named_weights(*model.gpt));
  }
  model.gpt->to(machine.device);
  // Other processors may draw other last bits.
  for (const Tensor& weights : model.gpt->parameters()) ranks.start_broadcast(weights, 0);
  ranks.wait();

  const TokenFile training(run.data().train());
  Trainer trainer(*model.gpt, settings.step, machine.backend, ranks,
                  {piece_shares(training), shared_letters(tokenizer)});
  if (!fresh) load_tensors(checkpoint / kOptimizerFile, trainer.state());
  progress = fresh ? Progress{.data_checksum = run.data().checksum()} : read_checkpoint(checkpoint);
  if (ranks.is_root()) announce(trainer, progress.step);

  Recorder recorder(run, settings, model);
  return train(trainer, training, TokenFile(run.data().val()), settings.schedule, progress,
               {std::bind_front(&Recorder::on_sized, &recorder),
                std::bind_front(&Recorder::on_step, &recorder),
                std::bind_front(&Recorder::on_snapshot, &recorder),
                std::bind_front(&Recorder::on_checkpoint, &recorder)});
}

// Scores the best model, and writes the report, the model's card and the summary.
RunSummary summarize(RunFolder& run, const Settings& settings) {
  release_memory();
  const Model best = Model::load(run.model(), settings.machine);
  const Progress progress = run.logged_progress();
  const int64_t tokens =
      settings.schedule.steps * settings.step.sequences() * settings.model.context;
  const RunSummary summary{
      .steps = settings.schedule.steps,
      .tokens = tokens,
      .parameters = best.gpt->config().parameters(),
      .best_step = best.step,
      .seconds = progress.seconds,
      .tokens_per_second = progress.step > 0 ? tokens / progress.step_seconds : 0,
      .score = validate(*best.gpt, TokenFile(run.data().val()), 1 << 20, best.options.backend)};
  write_report(run, report_samples(best), {"finished"});
  run.write_results(summary.json(), model_card(best, settings, run.data(), summary));
  return summary;
}

}  // namespace

std::string RunSummary::json() const {
  return json_line({{"steps", steps},
                    {"tokens", tokens},
                    {"seconds", seconds},
                    {"tokens_per_second", tokens_per_second},
                    {"parameters", parameters},
                    {"best_step", best_step},
                    {"val_loss", score.loss},
                    {"val_bits_per_byte", score.bits_per_byte}});
}

std::string RunSummary::text(const RunFolder& run) const {
  return std::format(
      "Trained {} steps in {}, at {:.0f} tokens a second.\n"
      "The best model, from step {}, scores {:.3f} bits per byte: {}\nCurves and samples: {}\n",
      steps, duration_text(seconds), tokens_per_second, best_step, score.bits_per_byte,
      run.model().string(), run.report().string());
}

RunOutcome train_run(const RunRequest& request) {
  const Ranks ranks = Ranks::join();
  RunFolder run(request.folder);
  int64_t first_step = 0;
  std::string config;
  if (ranks.is_root()) {
    run.lock();
    run.sweep();
    const absl::Cleanup remove_staging = [&] { run.staging().remove(); };
    first_step = open_run(run, request, ranks.count);
    config = read_file(run.config());
  }
  // The other ranks could read the file, but a network's file system may show them an old one.
  ranks.broadcast(config);
  Settings settings = complete(parse_config(config, run.config()));
  Progress progress{.step = ranks.max(first_step)};

  const bool finished = progress.step > 0 && progress.step == settings.schedule.steps;
  RunOutcome outcome;
  try {
    if (!finished && ranks.is_root()) write_report(run, {}, {"training"});
    const int stop_signal = finished ? 0 : train_from(run, settings, progress, ranks);
    outcome.exit_status = stop_signal == 0 ? 0 : 128 + stop_signal;
    if (ranks.is_root() && stop_signal != 0) {
      note("Stopped and saved at step {}. Go on with: intibah train -o {} --resume", progress.step,
           request.folder);
      write_report(run, report_samples(Model::load(run.model(), settings.machine)), {"stopped"});
    } else if (ranks.is_root()) {
      outcome.summary = summarize(run, settings);
    }
  } catch (const std::exception& error) {
    if (!finished && ranks.is_root()) report_failure(run, error);
    throw;
  }
  ranks.leave();
  return outcome;
}

}  // namespace intibah
