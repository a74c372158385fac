#include "experiment/migrate.h"

namespace intibah {

// These configs had every setting in one list, and named only a few of those that nobody chose.
void migrate_config(Config& config, int64_t version, const std::optional<Strings>& derived) {
  Strings planned = derived.value_or(Strings{"heads", "feed-forward", "learning-rate"});
  const Settings run = settings_of(config);
  const bool is_timed = run.schedule.minutes > 0;
  planned.emplace_back(is_timed ? "steps" : "minutes");
  if (!is_timed) planned.emplace_back("max-epochs");
  if (run.model.attention != AttentionKind::window) planned.emplace_back("window");
  for (const auto& [name, values] : config.chosen) {
    if (values == Strings{"false"}) planned.push_back(name);
  }
  for (const std::string& name : planned) config.planned.insert(config.chosen.extract(name));
  if (version > 1) return;

  // The first runs had no choice in these, and wrote 0 where there is now a limit on epochs.
  config.chosen.insert({{"softmax", {"full"}}, {"rows", {"plain"}}, {"precision", {"float32"}}});
  if (!is_timed) config.planned.erase("max-epochs");
}

// With the full softmax and plain rows, AdamW trained the embeddings. Its mean squares carry over
// to RMSProp, which has no momentum.
void migrate_optimizer_state(NamedTensors& stored, const Gpt& model) {
  for (const std::string name : {kInputEmbeddings, kOutputEmbeddings}) {
    if (stored.erase(name + ".mean") == 0) continue;
    stored[name + ".square"] = stored.at(name + ".square").mean(1);
    stored[name + ".vectors"] = named_weights(model).at(name).detach();
    stored[name + ".scale"] = torch::ones({1});
  }
}

}  // namespace intibah
