#include "train/loop.h"

#include <csignal>
#include <numbers>

#include "base/error.h"
#include "base/stopwatch.h"
#include "model/machine.h"
#include "train/batches.h"
#include "train/schedule.h"

namespace intibah {
namespace {

constexpr int64_t kValidationTokens =
    16384;  // Always the same ones, which is enough to compare by.

// While this lasts, Ctrl-C and SIGTERM only leave word, so that the step can finish and be saved.
class StopRequest {
 public:
  StopRequest() {
    received_ = 0;
    for (const int number : {SIGINT, SIGTERM})
      std::signal(number, [](int got) { received_ = got; });
  }
  ~StopRequest() {
    for (const int number : {SIGINT, SIGTERM}) std::signal(number, SIG_DFL);
  }
  int signal() const { return received_; }

 private:
  static inline std::atomic<int> received_;
};

uint64_t checksum_of(const TokenFile& train, const TokenFile& val) {
  return mix(train.header().header_checksum, val.header().header_checksum);
}

class Loop {
 public:
  Loop(const fs::path& run, const std::shared_ptr<Gpt>& model, const TrainSettings& settings,
       Backend backend, Ranks ranks, const TrainEvents& events)
      : run_(run),
        model_(model),
        settings_(settings),
        backend_(backend),
        ranks_(ranks),
        events_(events),
        train_(run / "data/train.tokens"),
        val_(run / "data/val.tokens"),
        trainer_(*model, settings.step, backend, ranks),
        progress_{.data_checksum = checksum_of(train_, val_)} {}

  void resume(int64_t step);
  TrainResult finish();

 private:
  Metrics take_step();
  int agree_on_the_end(int stop_signal);
  Validation validate_and_rank();
  void save();

  int64_t context() const { return model_->config().context; }
  int64_t step_tokens() const { return settings_.step.sequences() * context(); }
  double steps_per_epoch() const {
    return static_cast<double>(sequences_per_epoch(train_.size(), context())) /
           settings_.step.sequences();
  }
  bool finished() const { return settings_.steps > 0 && progress_.step >= settings_.steps; }
  // Whether a chore is due. By default that is ten times a run, but at most `longest` steps apart,
  // and seldom enough that validation takes about 3% of the time.
  bool due(int64_t every, int64_t longest) const {
    if (every == 0 && settings_.steps == 0) return false;
    const int64_t shortest =
        std::max<int64_t>(50, 12 * std::min(val_.size(), kValidationTokens) / step_tokens());
    if (every == 0) every = std::min(std::max((settings_.steps + 9) / 10, shortest), longest);
    return progress_.step % every == 0 || finished();
  }

  fs::path run_;
  std::shared_ptr<Gpt> model_;
  TrainSettings settings_;
  Backend backend_;
  Ranks ranks_;
  TrainEvents events_;
  TokenFile train_, val_;
  Trainer trainer_;
  Progress progress_;
};

void Loop::resume(int64_t step) {
  const fs::path folder = checkpoint_path(run_, step);
  const Progress saved = read_checkpoint(folder);
  if (saved.data_checksum != progress_.data_checksum) {
    throw UserError(
        "cannot resume {}: its data folder now holds other text, or ids from another "
        "tokenizer. Restore it, or start a new run.",
        run_.string());
  }
  progress_ = saved;
  load_tensors(folder / "model.safetensors", named_weights(*model_));
  load_tensors(folder / "optimizer.safetensors", trainer_.optimizer().state());
  if (ranks_.is_root()) publish_best(run_, progress_, settings_.keep_checkpoints);
}

TrainResult Loop::finish() {
  if (ranks_.is_root()) roll_back_metrics(run_, progress_.step);
  const StopRequest stop;
  const Stopwatch watch(progress_.seconds);
  while (!finished()) {
    Metrics metrics = take_step();
    const int stop_signal = agree_on_the_end(stop.signal());
    if (due(settings_.eval_every, INT64_MAX)) metrics.validation = validate_and_rank();
    metrics.seconds = progress_.seconds = watch.seconds();
    if (ranks_.is_root()) append_metrics(run_, metrics);
    if (stop_signal != 0 || progress_.best_step == progress_.step ||
        due(settings_.checkpoint_every, 1000))
      save();
    if (ranks_.is_root()) events_.stepped(metrics);
    if (stop_signal != 0 && !finished()) return {progress_, stop_signal};
  }
  return {progress_};
}

Metrics Loop::take_step() {
  const Stopwatch watch;
  const int64_t step = progress_.step++, taken = step * settings_.step.sequences();
  const auto [first, end] = ranks_.shard(settings_.step.sequences());
  const Tensor sequences =
      training_sequences(train_, context(), settings_.step.seed, taken + first, taken + end);
  const double share = lr_scale(step, settings_.steps);
  const double loss = trainer_.step(sequences, step, share);
  progress_.step_seconds += watch.seconds();
  return {.step = progress_.step,
          .tokens = progress_.step * step_tokens(),
          .epoch = progress_.step / steps_per_epoch(),
          .loss = loss,
          .learning_rate = share * settings_.step.optimizer.learning_rate,
          .tokens_per_second = progress_.step * step_tokens() / progress_.step_seconds};
}

// Rank 0's clock sizes the run, and a signal to any rank stops all. Returns that signal, or 0.
int Loop::agree_on_the_end(int stop_signal) {
  int64_t steps = 0;
  if (settings_.steps == 0 && ranks_.is_root()) {
    const double most =
        settings_.max_epochs > 0 ? std::ceil(settings_.max_epochs * steps_per_epoch()) : 1e15;
    steps = steps_for_time(60 * settings_.minutes, static_cast<int64_t>(most), progress_.step,
                           progress_.step_seconds);
    if (steps > 0) events_.sized(steps);
  }
  const Tensor votes = torch::tensor({1.0 * steps, stop_signal != 0 ? 1.0 : 0.0}, torch::kDouble);
  ranks_.sum({votes});
  settings_.steps += votes[0].item<int64_t>();
  return stop_signal != 0 || votes[1].item<double>() == 0 ? stop_signal : SIGTERM;
}

Validation Loop::validate_and_rank() {
  const Validation result = validate(*model_, val_, kValidationTokens, backend_, ranks_);
  if (progress_.best_step == 0 || result.loss < progress_.best_loss) {
    progress_.best_step = progress_.step;
    progress_.best_loss = result.loss;
  }
  return result;
}

void Loop::save() {
  // The last update has not been through a step's own check.
  bool finite = std::isfinite(progress_.best_loss);
  for (const Tensor& weights : model_->parameters())
    finite &= std::isfinite(weights.detach().square().sum().item<float>());
  if (!finite) {
    throw UserError(
        "training diverged at step {}: the model's numbers are not finite. The "
        "checkpoints are untouched. Start again with a lower --learning-rate.",
        progress_.step);
  }
  const NamedTensors optimizer = trainer_.optimizer().state();
  if (!ranks_.is_root()) return;
  model_->zero_grad();
  release_memory();  // Or the files that are mapped below would add to the run's peak.
  save_checkpoint(run_, {model_, train_.header().tokenizer_fingerprint, progress_.step}, optimizer,
                  progress_);
  publish_best(run_, progress_, settings_.keep_checkpoints);
}

}  // namespace

TrainResult train(const fs::path& run, const std::shared_ptr<Gpt>& model, TrainSettings settings,
                  int64_t first_step, Backend backend, Ranks ranks, const TrainEvents& events) {
  Loop loop(run, model, settings, backend, ranks, events);
  if (first_step > 0) loop.resume(first_step);
  return loop.finish();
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

uint64_t data_checksum(const fs::path& data) {
  return checksum_of(TokenFile(data / "train.tokens"), TokenFile(data / "val.tokens"));
}

}  // namespace intibah
