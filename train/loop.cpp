#include "train/loop.h"

#include <csignal>
#include <numbers>

#include "base/error.h"
#include "base/stopwatch.h"
#include "train/batches.h"

namespace intibah {
namespace {

// Always the same ones, which is enough to compare by.
constexpr int64_t kValidationTokens = 16384;

// While this lasts, Ctrl-C, SIGTERM and a closed terminal only leave word, so that the step can
// finish and be saved.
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
  std::map<int, void (*)(int)> handlers_{{SIGINT, {}}, {SIGTERM, {}}, {SIGHUP, {}}};
};

double steps_per_epoch(const Trainer& trainer, const TokenFile& tokens) {
  return static_cast<double>(sequences_per_epoch(tokens.size(), trainer.model().config().context)) /
         trainer.settings().sequences();
}

Metrics take_step(Trainer& trainer, const TokenFile& tokens, const Schedule& schedule,
                  Progress& progress) {
  const Stopwatch watch;
  const StepSettings& settings = trainer.settings();
  const int64_t step = progress.step++, taken = step * settings.sequences();
  const auto [first, end] = trainer.ranks().shard(settings.sequences());
  const Tensor sequences = training_sequences(tokens, trainer.model().config().context,
                                              settings.seed, taken + first, taken + end);
  const double scale = lr_scale(step, schedule.in_force(step).steps);
  const double loss = trainer.step(sequences, step, scale);
  const double seconds = watch.working_seconds();
  progress.step_seconds += seconds;
  progress.seconds += seconds;
  return {.step = progress.step,
          .tokens = progress.step * trainer.tokens_per_step(),
          .epoch = progress.step / steps_per_epoch(trainer, tokens),
          .loss = loss,
          .learning_rate = scale * settings.optimizer.learning_rate,
          .tokens_per_second = progress.step * trainer.tokens_per_step() / progress.step_seconds};
}

// The length of a timed run, or 0 if it is too early to tell. Rank 0's clock decides for all.
int64_t size_run(const Trainer& trainer, const TokenFile& tokens, const Schedule& schedule,
                 const Progress& progress) {
  const double most = schedule.max_epochs > 0
                          ? std::ceil(schedule.max_epochs * steps_per_epoch(trainer, tokens))
                          : 1e15;
  const int64_t steps = steps_for_time(60 * schedule.minutes, static_cast<int64_t>(most),
                                       progress.step, progress.step_seconds);
  return trainer.ranks().max(trainer.ranks().is_root() ? steps : 0);
}

void save(Trainer& trainer, const Progress& progress, const TrainHooks& hooks) {
  // The last update has not been through a step's own check.
  bool finite = std::isfinite(progress.best_loss);
  for (const Tensor& weights : trainer.model().parameters())
    finite &= std::isfinite(weights.detach().square().sum().item<float>());
  if (!finite) {
    throw UserError(
        "training diverged at step {}: the model's numbers are not finite. The "
        "checkpoints are untouched. Start again with a lower --learning-rate.",
        progress.step);
  }
  const NamedTensors optimizer = trainer.optimizer().state();
  if (trainer.ranks().is_root()) hooks.on_checkpoint(optimizer, progress);
}

}  // namespace

int train(Trainer& trainer, const TokenFile& training, const TokenFile& validation,
          Schedule schedule, Progress& progress, const TrainHooks& hooks) {
  const Ranks& ranks = trainer.ranks();
  // Scoring a token costs a third of training on it, so at this interval it takes 3% of the time.
  const int64_t shortest_interval = std::max<int64_t>(
      50, 12 * std::min(validation.size(), kValidationTokens) / trainer.tokens_per_step());
  const StopRequest stop;
  int stop_signal = 0;
  while (schedule.steps == 0 || progress.step < schedule.steps) {
    if (stop_signal != 0) return stop_signal;
    Metrics metrics = take_step(trainer, training, schedule, progress);
    stop_signal = ranks.max(stop.signal());  // A signal to any rank stops them all.
    if (schedule.steps == 0) {
      schedule.steps = size_run(trainer, training, schedule, progress);
      if (schedule.steps > 0 && ranks.is_root()) hooks.on_sized(schedule.steps);
    }

    const Schedule in_force = schedule.in_force(progress.step - 1);
    const Stopwatch validating;
    if (validation_is_due(in_force, progress.step, shortest_interval)) {
      const Validation& result = metrics.validation.emplace(
          validate(trainer.model(), validation, kValidationTokens, trainer.backend(), ranks));
      if (progress.best_step == 0 || result.loss < progress.best_loss) {
        progress.best_step = progress.step;
        progress.best_loss = result.loss;
      }
    }
    metrics.seconds = progress.seconds += validating.working_seconds();

    const Stopwatch saving;
    if (ranks.is_root()) hooks.on_step(metrics);
    if (stop_signal != 0 || progress.best_step == progress.step ||
        checkpoint_is_due(in_force, progress.step, shortest_interval)) {
      save(trainer, progress, hooks);
    }
    progress.seconds += saving.working_seconds();
  }
  return 0;
}

Validation validate(const Gpt& model, const TokenFile& tokens, int64_t most, Backend backend,
                    Ranks ranks) {
  const std::vector<Window> all = spread_windows(tokens.size(), model.config().context, most);
  const auto [first, end] = ranks.shard(std::ssize(all));
  const auto mine = std::span(all).subspan(first, end - first);
  const Score part = score(model, mine, [&](int64_t index) { return tokens[index]; }, {backend});
  const Tensor total = torch::tensor({part.nats, 1.0 * part.tokens}, torch::kDouble);
  ranks.sum({total});
  const double loss = (total[0] / total[1]).item<double>();
  return {loss, loss / std::numbers::ln2 * (tokens.size() - 1) / tokens.header().text_bytes};
}

}  // namespace intibah
