#include "train/loop.h"

#include <csignal>
#include <numbers>

#include "base/terminal.h"
#include "train/batches.h"

namespace intibah {
namespace {

// While this lasts, Ctrl-C, SIGTERM and a closed terminal only set a flag, so that the step can
// finish and be saved. So does SIGUSR1, which mpirun passes on without killing its ranks.
class StopRequest {
 public:
  StopRequest() {
    received_ = 0;
    for (auto& [number, before] : handlers_) {
      before = std::signal(number, [](int got) { received_ = got; });
      if (number == SIGHUP && before == SIG_IGN) std::signal(number, SIG_IGN);  // Under nohup.
    }
  }
  ~StopRequest() {
    for (const auto& [number, before] : handlers_) std::signal(number, before);
  }
  int signal() const { return received_; }

 private:
  static inline std::atomic<int> received_;
  std::map<int, void (*)(int)> handlers_{{SIGINT, {}}, {SIGTERM, {}}, {SIGHUP, {}}, {SIGUSR1, {}}};
};

// Ten times in a run, or five in a short one. Also at 1.5, 2.25, 3.4... epochs, to catch a model
// that overfits early.
bool validation_is_due(const Schedule& schedule, const Metrics& before, const Metrics& now) {
  if (schedule.eval_every > 0) return now.step % schedule.eval_every == 0;
  const int parts = schedule.steps >= 2000 || schedule.minutes >= 2 ? 10 : 5;
  const auto part = [&](const Metrics& at) { return std::floor(parts * at.done + 1e-9); };
  const auto growths = [](const Metrics& at) {
    return std::floor(std::log(std::max(at.epoch, 1.0)) / std::log(1.5));
  };
  return part(now) != part(before) || growths(now) != growths(before);
}

// The first step is always saved, so that a run which has a model can be resumed.
bool checkpoint_is_due(const Schedule& schedule, int64_t step, double seconds_since_last) {
  if (step == 1) return true;
  return schedule.checkpoint_every > 0 ? step % schedule.checkpoint_every == 0
                                       : seconds_since_last >= 120;
}

// A snapshot is the weights alone, for the inspector. Attention changes most early in a run, so
// they are taken at steps 6, 36, 216 and so on.
bool snapshot_is_due(const Schedule& schedule, int64_t step) {
  int64_t power = schedule.snapshot_ratio;
  while (power > 1 && power < step) power *= schedule.snapshot_ratio;
  return power > 1 && power == step;
}

// A step checks its own loss, but not the update that follows it.
void require_finite_weights(const Gpt& model, const Metrics& now) {
  double sum = now.validation ? now.validation->loss : 0;
  for (const auto& [name, weights] : named_weights(model))
    sum += weights.detach().view(-1).dot(weights.detach().view(-1)).item<double>();
  if (std::isfinite(sum)) return;
  throw UserError(
      "training diverged at step {}: the model's numbers are not finite. The checkpoints are "
      "untouched. Start again with a lower --learning-rate.",
      now.step);
}

Metrics take_step(Trainer& trainer, const Tokenizer& tokenizer, const TokenFile& tokens,
                  const Schedule& schedule, Progress& progress) {
  const Stopwatch watch;
  const StepSettings& settings = trainer.settings();
  const int64_t context = trainer.model().config().context, count = settings.sequences();
  const double per_epoch = steps_per_epoch(tokens.size(), context, settings);
  const double scale = lr_scale(progress.step, fraction_done(schedule, progress, per_epoch));
  const Tensor sequences = training_sequences(tokens, tokenizer, context, settings.seed,
                                              progress.step * count, (progress.step + 1) * count);
  const double loss = trainer.step(sequences, progress.step, scale);

  ++progress.step;
  progress.step_seconds += watch.working_seconds();
  // All ranks must agree on the time, because the learning rate follows it.
  progress.seconds = trainer.ranks().max(progress.seconds + watch.working_seconds());
  return {.step = progress.step,
          .tokens = progress.step * count * context,
          .epoch = progress.step / per_epoch,
          .seconds = progress.seconds,
          .loss = loss,
          .learning_rate = scale * settings.optimizer.learning_rate,
          .tokens_per_second = progress.step * count * context / progress.step_seconds,
          .done = fraction_done(schedule, progress, per_epoch)};
}

}  // namespace

double fraction_done(const Schedule& schedule, const Progress& progress, double steps_per_epoch) {
  if (schedule.steps > 0) return static_cast<double>(progress.step) / schedule.steps;
  const double of_epochs =
      schedule.max_epochs > 0 ? progress.step / steps_per_epoch / schedule.max_epochs : 0;
  return std::min(1.0, std::max(of_epochs, progress.seconds / (60 * schedule.minutes)));
}

double steps_per_epoch(int64_t tokens, int64_t context, const StepSettings& settings) {
  return static_cast<double>(sequences_per_epoch(tokens, context)) / settings.sequences();
}

double lr_scale(int64_t step, double done) {
  constexpr double kWarmUpSteps = 10, kDecayFraction = 0.7;
  return std::min(1.0, (step + 1) / kWarmUpSteps) * std::min(1.0, (1 - done) / kDecayFraction);
}

Validation validate(const Gpt& model, const TokenFile& tokens, int64_t most, Backend backend,
                    Ranks ranks) {
  const std::vector<Window> all = spread_windows(tokens.size(), model.config().context, most);
  const auto [first, count] = ranks.range_of(std::ssize(all));
  const Score part = score(model, std::span(all).subspan(first, count),
                           [&](int64_t index) { return tokens[index]; }, {backend});
  const Tensor total = torch::tensor({part.nats, 1.0 * part.tokens}, torch::kDouble);
  ranks.sum({total});
  const double loss = (total[0] / total[1]).item<double>();
  return {loss, loss / std::numbers::ln2 * (tokens.size() - 1) / tokens.header().text_bytes};
}

int train(Trainer& trainer, const Tokenizer& tokenizer, const TokenFile& training,
          const TokenFile& validation, const Schedule& schedule, Progress& progress,
          const Callbacks& callbacks) {
  const Ranks& ranks = trainer.ranks();
  const StopRequest stop;
  const double per_epoch =
      steps_per_epoch(training.size(), trainer.model().config().context, trainer.settings());
  Metrics before{.epoch = progress.step / per_epoch,
                 .done = fraction_done(schedule, progress, per_epoch)};
  double saved_at = progress.seconds;
  while (true) {
    Metrics now = take_step(trainer, tokenizer, training, schedule, progress);
    const int signal = static_cast<int>(ranks.max(stop.signal()));  // One rank's signal stops all.
    const bool ending = now.done >= 1 || signal != 0;
    const bool validating = ending || validation_is_due(schedule, before, now);
    const bool saving = ending || checkpoint_is_due(schedule, now.step, now.seconds - saved_at);
    const bool snapshot = now.done < 1 && snapshot_is_due(schedule, now.step);

    const Stopwatch pause;
    if (validating || saving || snapshot) {
      if (validating)
        now.validation = validate(trainer.model(), validation, kValidationSample,
                                  trainer.backend().in_float32(), ranks);
      require_finite_weights(trainer.model(), now);
    }
    if (ranks.is_root()) callbacks.on_step(now);
    if (snapshot && ranks.is_root()) callbacks.on_snapshot(now.step);
    if (saving) {
      const NamedTensors state = trainer.state();
      if (ranks.is_root()) callbacks.on_checkpoint(state, progress);
      saved_at = now.seconds;
    }
    if (ending) return now.done >= 1 ? 0 : signal;
    progress.seconds = ranks.max(progress.seconds + pause.working_seconds());
    before = now;
  }
}

}  // namespace intibah
