// Scores one run, for a comparison.
#include <numbers>

#include "base/json.h"
#include "experiment/compare.h"
#include "experiment/scored_text.h"
#include "inspect/grammar.h"
#include "model/score.h"

namespace intibah {

ComparedRun score_run(const std::string& name, const Strings& paths, const ReadSettings& reading,
                      std::span<const MinimalPair> pairs, const MachineSettings& machine) {
  const RunFolder run(name);
  if (!run.is_run())
    throw UserError("{} is not a run. Give the folders that `train -o` wrote.", name);
  if (paths.empty() && !RunFolder::with_data_of(name))
    throw UserError("{} no longer has its validation text. Name a text with --on.", name);
  const Model model = Model::load(run.model(), machine);
  const int64_t context = model.gpt->config().context;
  const Settings settings = settings_of(read_config(run.config()));
  const std::vector<Metrics> metrics = run.read_metrics();
  const Metrics last = metrics.empty() ? Metrics() : metrics.back();
  ComparedRun scored{.name = as_utf8(name),
                     .settings = settings,
                     .parameters = model.gpt->parameter_count(),
                     .seconds = last.seconds,
                     .finished = last.step > 0 && last.step == settings.schedule.steps,
                     .metrics = metrics};
  for (const std::string& path : paths.empty() ? Strings{name} : paths) {
    const EncodedText text = text_to_score({path}, reading, name, model.tokenizer);
    const Score result = score(
        *model.gpt, scoring_windows(std::ssize(text.ids), context, context),
        [&](int64_t index) { return text.ids[index]; }, model.options,
        progress_bar("Scoring " + name));
    scored.scores.push_back({paths.empty() ? "" : as_utf8(path),
                             result.nats / std::numbers::ln2 / text.bytes, text.bytes,
                             text.checksum});
  }
  if (pairs.empty()) return scored;
  const PairsTest test(pairs, model);
  test.print_warnings();
  scored.accuracy = test.run(model.options, progress_bar("Testing " + name)).overall.share();
  return scored;
}

}  // namespace intibah
