// Brings what format version 1 stored up to date, as it is read. Its models and data need nothing.
#include "train/run/settings.h"

namespace intibah {

void migrate_config(Choices& choices, bool written_by_a_run) {
  const Strings derived = choices.contains("derived")
                              ? choices["derived"]
                              : Strings{"heads", "feed-forward", "learning-rate"};
  for (const char* name : {"derived", "resized", "reader-version"}) choices.erase(name);
  if (!written_by_a_run) return;
  // The first runs had no choice in these.
  choices.insert({{"softmax", {"full"}}, {"rows", {"plain"}}, {"precision", {"float32"}}});

  // The list of derived settings does not show an edit, so each is checked against version 1's
  // rule.
  Settings run = parse_settings(choices);
  const int64_t width = run.model.width;
  const double rate = run.step.optimizer.learning_rate;
  const std::map<std::string, bool> fits{
      {"heads", run.model.heads == (width % 64 == 0 ? width / 64 : 1)},
      {"feed-forward", run.model.feed_forward == (width * 8 / 3 + 31) / 32 * 32},
      {"learning-rate", rate == 0.02 || rate == 0.003}};
  for (const std::string& name : derived) {
    if (fits.contains(name) && fits.at(name)) run.derived.insert(name);
  }
  run.step.optimizer.kind = rate == 0.003 ? OptimizerKind::adamw : OptimizerKind::muon;
  if (run.schedule.minutes > 0) {
    run.derived.insert("steps");
  } else {
    choices.erase("max-epochs");  // It was 0, which would now lift the usual limit.
  }
  for (const auto& [name, values] : as_choices(run)) {
    if (name.starts_with("derived.")) choices[name] = values;
  }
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
