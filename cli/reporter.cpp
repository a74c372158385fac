#include "cli/reporter.h"

#include <nlohmann/json.hpp>

#include "cli/run_folder.h"
#include "inspect/report.h"

namespace intibah {
namespace {

void write_report(const fs::path& run, const Model& model) {
  write_file(run / "report.html",
             report_page(read_file(run / "metrics.jsonl"), read_file(run / "config.toml"),
                         model.samples(3, 80)));
}

}  // namespace

void announce(const RunSettings& settings, const Gpt& model, int64_t ranks, int64_t first_step) {
  const ModelConfig& shape = model.config();
  note("Model       layers {}, width {}, heads {}, context {}: {:.2f} million weights",
       shape.layers, shape.width, shape.heads, shape.context, shape.parameters() / 1e6);
  const int threads = at::get_num_threads();
  note("A step      {} sequences on {}{}, with weight decay {}", settings.train.step.sequences(),
       ranks > 1 ? std::format("{} × ", ranks) : "",
       model.device().is_cpu() ? std::format("{} CPU thread{}", threads, threads > 1 ? "s" : "")
                               : "a GPU",
       settings.train.step.optimizer.weight_decay);
  if (first_step > 0) note("Going on from step {}.", first_step);
}

void Reporter::sized(int64_t steps) {
  settings_.train.steps = steps;
  write_config(run_, settings_);
  note("The run will take {} steps.", steps);
}

void Reporter::stepped(const Metrics& now) {
  const TrainSettings& train = settings_.train;
  const double share =
      train.steps > 0 ? 1.0 * now.step / train.steps : now.seconds / (60 * train.minutes);
  bar_.show(share, std::format("step {}  loss {:.3f}  {:.0f} tokens/s  epoch {:.1f}  {} left",
                               now.step, now.loss, now.tokens_per_second, now.epoch,
                               duration_text(now.seconds / share - now.seconds)));
  if (!now.validation) return;
  note("Step {}: validation loss {:.3f}, {:.3f} bits per byte", now.step, now.validation->loss,
       now.validation->bits_per_byte);
  if (now.epoch > 4 && train.max_epochs == 0 && !std::exchange(warned_, true)) {
    warn(
        "{:.1f} epochs so far: the model may overfit, learning this text by heart. The best "
        "weights are kept.",
        now.epoch);
  }
  if (since_report_.seconds() < 20) return;
  write_report(run_, model_);
  since_report_ = Stopwatch();
}

void summarize(const fs::path& run, const RunSettings& settings, const Progress& progress,
               std::ostream& out, bool json) {
  release_memory();
  const Model best = Model::load(run, settings.machine);
  const Validation result =
      validate(*best.gpt, TokenFile(run / "data/val.tokens"), 1 << 20, best.pass.backend);
  write_report(run, best);
  const int64_t tokens = progress.step * settings.train.step.sequences() * settings.model.context;
  if (json) {
    out << nlohmann::ordered_json{{"steps", progress.step},
                                  {"tokens", tokens},
                                  {"seconds", progress.seconds},
                                  {"tokens_per_second", tokens / progress.step_seconds},
                                  {"parameters", best.gpt->config().parameters()},
                                  {"best_step", best.step},
                                  {"val_loss", result.loss},
                                  {"val_bits_per_byte", result.bits_per_byte}}
        << '\n';
    return;
  }
  out << std::format(
      "Trained {} steps in {}, at {:.0f} tokens a second.\n"
      "The best model, from step {}, scores {:.3f} bits per byte: {}\nCurves and samples: {}\n",
      progress.step, duration_text(progress.seconds), tokens / progress.step_seconds, best.step,
      result.bits_per_byte, (run / "model").string(), (run / "report.html").string());
}

}  // namespace intibah
