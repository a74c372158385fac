#include "experiment/run.h"

#include <absl/cleanup/cleanup.h>

#include "base/json.h"
#include "base/machine.h"
#include "base/terminal.h"
#include "experiment/learnt.h"
#include "experiment/migrate.h"
#include "train/batches.h"
#include "train/counting.h"

namespace intibah {
namespace {

constexpr int64_t kFullValidation = 1 << 20;  // The most tokens in the scores that a run reports.

void write_report(const RunFolder& run, std::span<const Metrics> metrics, const Strings& samples,
                  std::string_view state, std::string_view error = "",
                  const std::optional<RunSummary>& summary = {}) {
  write_file(run.report(),
             report_page(metrics, read_file(run.config()), samples, state, error, summary));
}

Strings report_samples(const Model& model) { return model.samples(Strings(3), 60); }

void announce(const Trainer& trainer, int64_t first_step) {
  const ModelConfig& shape = trainer.model().config();
  const OptimizerSettings& optimizer = trainer.settings().optimizer;
  const EmbeddingSettings& embeddings = trainer.settings().embeddings;
  const int64_t threads = at::get_num_threads(), ranks = trainer.ranks().count;
  note("Model       layers {}, width {}, heads {}, context {}: {:.2f} million weights",
       shape.layers, shape.width, shape.heads, shape.context,
       trainer.model().parameter_count() / 1e6);
  note_changes(trainer.model().arithmetic());
  note("A step      {} sequences on {}{} in {}, with {} at rate {} and weight decay {}",
       trainer.settings().sequences(), ranks > 1 ? std::format("{} × ", ranks) : "",
       trainer.model().device().is_cpu()
           ? std::format("{} CPU thread{}", threads, threads > 1 ? "s" : "")
           : "a GPU",
       name_of(trainer.backend().precision), name_of(optimizer.kind), optimizer.learning_rate,
       optimizer.weight_decay);
  note("Pieces      {}, with the {} softmax and --rows {}", shape.vocab_size,
       name_of(embeddings.softmax), name_of(embeddings.sharing));
  const Precision precision = trainer.backend().precision;
  const Machine machine{trainer.model().device(), trainer.backend()};
  if (precision != Precision::float32 && !outruns_float32(machine, precision)) {
    warn("{} may be slow on this hardware. Try --precision {}, which --resume takes too.",
         name_of(precision), name_of(default_precision(machine)));
  }
  if (first_step > 0) note("Going on from step {}.", first_step);
}

// The training loop's callbacks, which keep the run's folder and the progress bar current.
class Recorder {
 public:
  Recorder(RunFolder& run, Settings& settings, const Model& model,
           std::optional<double> initial_bits)
      : run_(run),
        settings_(settings),
        model_(model),
        initial_bits_(initial_bits),
        metrics_(run.read_metrics()),
        data_checksum_(run.data().checksum()) {
    if (const auto best = run.load_best(settings.machine))
      best_loss_ = validate(*best->gpt, TokenFile(run.data().val()), kValidationSample,
                            best->options.backend)
                       .loss;
    report();
  }

  void on_step(const Metrics& now) {
    metrics_.push_back(now);
    metrics_.back().initial_bits_per_byte = initial_bits_;
    initial_bits_.reset();
    run_.log(metrics_.back());
    bar_.show(now.done, std::format("step {}  loss {:.3f}  {:.0f} tokens/s  epoch {:.1f}  {} left",
                                    now.step, now.loss, now.tokens_per_second, now.epoch,
                                    duration_text(now.seconds / now.done - now.seconds)));
    if (now.validation) on_validation(now, *now.validation);
    // A timed run records its steps, so that its config repeats it.
    if (now.done >= 1 && settings_.schedule.steps == 0) {
      settings_.schedule.steps = now.step;
      write_file(run_.config(), config_text(settings_));
    }
    if (since_report_.seconds() > kReportSeconds) report();
  }

  void on_snapshot(int64_t step) { model_.save(run_.snapshot(step), step, torch::kHalf); }

  void on_checkpoint(const NamedTensors& optimizer, const Progress& progress) {
    release_memory();  // Or the files that are mapped below would add to the run's peak.
    run_.save_checkpoint(model_, optimizer, {progress, data_checksum_});
    // While the run goes on, earlier checkpoints stand in for a damaged one.
    const Schedule& schedule = settings_.schedule;
    const bool needs_one = progress.step == schedule.steps && schedule.checkpoint_every == 0;
    const int64_t usual = needs_one ? 1 : 3;
    run_.prune_checkpoints(schedule.keep_checkpoints > 0 ? schedule.keep_checkpoints : usual);
    report();
  }

 private:
  static constexpr double kReportSeconds = 20;

  void report() {
    write_report(run_, metrics_, samples_, "training");
    since_report_ = Stopwatch();
  }

  void on_validation(const Metrics& now, const Validation& result) {
    note("Step {}: validation loss {:.3f}, {:.3f} bits per byte", now.step, result.loss,
         result.bits_per_byte);
    // A model waits for the first step's checkpoint, so that a killed run can always resume.
    if (result.loss < best_loss_ && now.step > 1) {
      best_loss_ = result.loss;
      model_.save(run_.model(), now.step);
    }
    if (now.epoch > 1 && result.loss > 1.02 * best_loss_ && !warned_) {
      warned_ = true;
      warn(
          "the validation loss is rising after {:.1f} epochs: the model may overfit, learning this "
          "text by heart. The best weights are kept.",
          now.epoch);
    }
    if (since_samples_.seconds() < kReportSeconds) return;
    samples_ = report_samples(model_);
    since_samples_ = Stopwatch();
  }

  RunFolder& run_;
  Settings& settings_;
  const Model& model_;
  std::optional<double> initial_bits_;
  std::vector<Metrics> metrics_;
  uint64_t data_checksum_;
  double best_loss_ = INFINITY;
  bool warned_ = false;
  Strings samples_;
  ProgressBar bar_;
  Stopwatch since_report_, since_samples_;
};

// Starts the run, in place of any that is there.
void replace_run(RunFolder& run, const Settings& asked, const Config& file, int64_t ranks) {
  const bool is_marked = run.is_run() && !fs::exists(run.overwrite_mark());
  if (is_marked) write_file(run.overwrite_mark(), "");
  try {
    start_run(run, asked, file, ranks);
  } catch (const std::exception&) {
    // An error has told the user that nothing has begun, which a kill does not.
    if (is_marked) fs::remove(run.overwrite_mark());
    throw;
  }
}

// Starts or resumes the run. Returns the step to go on from.
int64_t open_run(RunFolder& run, const RunRequest& request, const Settings& asked, int64_t ranks) {
  run.lock();
  run.staging().remove();
  const absl::Cleanup remove_staging = [&] { run.staging().remove(); };
  const bool resumes = run.is_run() && !request.overwrite;
  if (resumes && !request.resume) {
    throw UserError(
        "{} already holds a run. Go on with --resume, replace it with --overwrite, or choose "
        "another folder.",
        run.root().string());
  }
  const int64_t step = resumes ? resume_run(run, asked, ranks) : 0;
  if (resumes && step == 0 && !asked.is_chosen("text")) {
    // It was killed before its first checkpoint, so it starts again from its own config.
    const Config own = read_config(run.config());
    start_run(run, resolve_settings(own.chosen, request.flags), own, ranks);
  } else if (step == 0) {
    replace_run(run, asked, request.file, ranks);
  }
  fs::remove(run.overwrite_mark());
  return step;
}

Vocabulary vocabulary_of(const TokenFile& training, const Tokenizer& tokenizer, Sharing sharing,
                         bool resumes, Ranks ranks) {
  Vocabulary vocabulary{piece_frequencies(training), spelling_features(tokenizer)};
  if (sharing != Sharing::counts) return vocabulary;
  // A checkpoint has the features. In a new run, rank 0 counts them for all.
  if (resumes || !ranks.is_root()) {
    vocabulary.features = torch::empty({tokenizer.vocab_size(), kCountFeatures}, torch::kHalf);
  } else {
    note("Counting each piece's neighbours and passages.");
    vocabulary.features = count_features(training, vocabulary.frequencies);
    release_memory();
  }
  if (!resumes) ranks.broadcast({vocabulary.features});
  return vocabulary;
}

// Trains on from `step`. Returns the signal that stopped it, or 0.
int train_from(RunFolder& run, Settings& settings, int64_t step, Ranks ranks) {
  const Machine machine = find_machine(settings.machine, ranks.local_rank);
  const fs::path checkpoint = run.checkpoint(step);
  const Tokenizer tokenizer = Tokenizer::load(step == 0 ? run.data().tokenizer() : checkpoint);
  ModelConfig shape = settings.model;
  shape.vocab_size = tokenizer.vocab_size();
  const TokenFile training(run.data().train()), validation(run.data().val());
  const auto diacritics =
      learnt_diacritics(training, tokenizer, settings.init, step > 0 ? checkpoint : "");
  const auto gpt = std::make_shared<Gpt>(shape, settings.step.seed);
  const ForwardOptions options{machine.backend.in_float32()};
  const Model model{gpt, tokenizer, 0, options, diacritics};
  if (step > 0 || !settings.init.empty())
    load_tensors((step > 0 ? checkpoint : model_folder(settings.init)) / kWeightsFile,
                 named_weights(*model.gpt));
  model.gpt->to(machine.device);
  // Random initialisation can differ by rounding between processors, so all ranks take one copy.
  ranks.broadcast(model.gpt->parameters());

  const Stopwatch counting;
  const Sharing sharing = settings.step.embeddings.sharing;
  Trainer trainer(*model.gpt, settings.step,
                  vocabulary_of(training, tokenizer, sharing, step > 0, ranks), machine.backend,
                  ranks);
  Progress progress{.seconds = ranks.max(counting.working_seconds())};
  if (step > 0) {
    progress = read_checkpoint(checkpoint).progress;
    load_tensors(checkpoint / kOptimizerFile, trainer.state(),
                 [&](NamedTensors& stored) { migrate_optimizer_state(stored, *model.gpt); });
  }
  std::optional<double> initial_bits;
  if (step == 0 && !settings.init.empty())
    initial_bits = validate(*model.gpt, validation, kFullValidation, model.options.backend, ranks)
                       .bits_per_byte;
  if (!ranks.is_root())
    return train(trainer, tokenizer, training, validation, settings.schedule, progress, {});

  announce(trainer, step);
  if (initial_bits) note("Before fine-tuning: {:.3f} bits per byte", *initial_bits);
  Recorder recorder(run, settings, model, initial_bits);
  return train(trainer, tokenizer, training, validation, settings.schedule, progress,
               {std::bind_front(&Recorder::on_step, &recorder),
                std::bind_front(&Recorder::on_snapshot, &recorder),
                std::bind_front(&Recorder::on_checkpoint, &recorder)});
}

// The best model was chosen on a sample. On all the validation text, the last may be better.
std::pair<Model, Validation> choose_final_model(RunFolder& run, const Settings& settings) {
  const TokenFile tokens(run.data().val());
  const auto scored = [&](const Model& model) {
    return std::pair(model, validate(*model.gpt, tokens, kFullValidation, model.options.backend));
  };
  const fs::path checkpoint = run.checkpoint(settings.schedule.steps);
  const std::optional<Model> best = run.load_best(settings.machine);
  if (best && (best->step == settings.schedule.steps || !fs::exists(checkpoint / kStateFile)))
    return scored(*best);
  auto last = scored(Model::load(checkpoint, settings.machine));
  if (const auto earlier = best ? std::optional(scored(*best)) : std::nullopt;
      earlier && earlier->second.loss <= last.second.loss)
    return *earlier;
  last.first.save(run.model(), last.first.step);
  return last;
}

// Scores the best model, and writes the report, the model's card and the summary.
RunSummary summarize(RunFolder& run, const Settings& settings) {
  release_memory();
  const auto [best, score] = choose_final_model(run, settings);
  if (score.loss > std::log(best.tokenizer.vocab_size()))
    warn(
        "the best model predicts the validation text worse than a uniform guess. Train on more "
        "text, for fewer epochs, or with a smaller --vocab-size.");
  const std::vector<Metrics> metrics = run.read_metrics();
  const Metrics last = metrics.empty() ? Metrics() : metrics.back();
  const RunSummary summary{
      .steps = settings.schedule.steps,
      .tokens = settings.schedule.steps * settings.step.sequences() * settings.model.context,
      .parameters = best.gpt->parameter_count(),
      .best_step = best.step,
      .seconds = last.seconds,
      .tokens_per_second = last.tokens_per_second,
      .score = score,
      .initial_bits_per_byte = metrics.empty() ? std::nullopt : metrics[0].initial_bits_per_byte};
  constexpr double kSeedNoise = 0.003;  // Bits per byte. Another seed moves a score about this far.
  if (score.bits_per_byte > summary.initial_bits_per_byte.value_or(INFINITY) + kSeedNoise)
    warn("the model scores worse on the validation text than it did before fine-tuning.");
  write_report(run, metrics, report_samples(best), "finished", "", summary);
  run.write_results(summary.json(), model_card(best, settings, run.data(), summary));
  return summary;
}

}  // namespace

RunOutcome train_run(const RunRequest& request) {
  const Ranks ranks = Ranks::join();
  RunFolder run(request.folder);
  const Settings asked = resolve_settings(request.file.chosen, request.flags);
  // A resumed run keeps its threads, unless others are asked for.
  const auto resumed = request.resume ? recorded_settings(run.root()) : std::nullopt;
  set_up_process((asked.is_given("threads") ? asked : resumed.value_or(asked)).machine.threads);

  // Only rank 0 opens the run, and max() sends its step to the others.
  const int64_t own_step = ranks.is_root() ? open_run(run, request, asked, ranks.count) : 0;
  const auto step = static_cast<int64_t>(ranks.max(own_step));
  // The other ranks could read the file, but a network's file system may show them an old one.
  std::string config = ranks.is_root() ? read_file(run.config()) : "";
  ranks.broadcast(config);
  Settings settings = settings_of(parse_config(config, run.config()));

  RunOutcome outcome;
  try {
    const bool finished = step > 0 && step == settings.schedule.steps;
    const int signal = finished ? 0 : train_from(run, settings, step, ranks);
    outcome.exit_status = signal == 0 ? 0 : 128 + signal;
    if (ranks.is_root() && signal == 0) outcome.summary = summarize(run, settings);
    if (ranks.is_root() && signal != 0) {
      const int64_t reached = run.checkpoint_steps().back();
      note("Stopped and saved at step {}. Go on with: intibah train -o {} --resume", reached,
           request.folder);
      write_report(run, run.read_metrics(),
                   report_samples(Model::load(run.checkpoint(reached), settings.machine)),
                   "stopped");
    }
  } catch (const std::exception& error) {
    try {
      if (ranks.is_root()) write_report(run, run.read_metrics(), {}, "failed", error.what());
    } catch (const UserError& second) {  // A full disk has no room for the report either.
      warn("{}", second.what());
    }
    throw;
  }
  ranks.leave();
  return outcome;
}

}  // namespace intibah
