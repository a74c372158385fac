#include "project/settings.h"

#include <set>

#include "base/files.h"
#include "project/config.h"
#include "project/model.h"

namespace intibah {
namespace {

constexpr auto kAssign = [](const Setting& /*setting*/, auto& value, const auto& choice) {
  if (choice) value = *choice;  // NOLINT(bugprone-optional-value-conversion): `value` may be plain.
};

Choices preset_choices(const std::string& name) {
  const auto found = embedded_files().find("configs/" + name + ".toml");
  if (found == embedded_files().end())
    throw UsageError("--preset takes tiny|small|base, not '{}'.", name);
  return parse_config(found->second, name);
}

// The shape of the model to go on from. Refuses what `chosen` would change in its weights' meaning.
Choices inherited_shape(const std::string& init, const Choices& chosen) {
  const ModelConfig config = read_model_config(model_folder(init)).shape;
  Choices shape;
  const auto inherit = [&](const Setting& setting, auto& value, const auto& its,
                           const auto& asked) {
    value = its;
    const bool free = setting.name == "attention" || setting.name == "window" ||
                      (setting.name == "context" && config.positions != Positions::learned);
    if (free || !asked || asked == its) return;
    throw UsageError("{0} has {1} = {2}, which --init cannot change. Leave out --{1}.", init,
                     setting.name, settings_as_text({.model = config}).at(setting.name));
  };
  for_each_shape_setting(inherit, shape.model, config, chosen.model);
  return shape;
}

}  // namespace

Choices overlay(Choices lower, const Choices& upper) {
  if (upper.schedule.steps || upper.schedule.minutes) {
    lower.schedule.steps.reset();
    lower.schedule.minutes.reset();
    lower.schedule.resizings = upper.schedule.resizings;
  }
  for_each_setting(kAssign, lower, upper);
  return lower;
}

Settings with_choices(Settings settings, const Choices& choices) {
  for_each_setting(kAssign, settings, choices);
  return settings;
}

Settings complete(const Choices& choices) {
  Settings settings = with_choices({}, choices);
  settings.schedule.resizings = choices.schedule.resizings;
  if (!choices.schedule.steps && !choices.schedule.minutes) settings.schedule.minutes = 5;
  const auto derive = [&](const char* name, const auto& choice, auto& value, auto following) {
    if (choice) return;
    value = following;
    settings.derived.emplace_back(name);
  };
  ModelConfig& model = settings.model;
  OptimizerSettings& optimizer = settings.step.optimizer;
  derive("heads", choices.model.heads, model.heads, default_heads(model.width));
  derive("feed-forward", choices.model.feed_forward, model.feed_forward,
         default_feed_forward(model.width));
  derive("learning-rate", choices.step.optimizer.learning_rate, optimizer.learning_rate,
         default_learning_rate(optimizer.kind));
  const bool large = model.vocab_size > 4096;
  derive("softmax", choices.step.softmax, settings.step.softmax,
         large ? Softmax::sampled : Softmax::full);
  derive("rows", choices.step.rows, settings.step.rows, large ? Rows::letters : Rows::plain);
  return settings;
}

Settings resolve(const Choices& chosen, const Choices& plan) {
  Choices all = plan;
  if (chosen.preset) all = overlay(all, preset_choices(*chosen.preset));
  if (chosen.init) all = overlay(all, inherited_shape(*chosen.init, chosen));
  Settings settings = complete(overlay(all, chosen));
  settings.model.check();
  if (settings.schedule.steps == 0 && settings.schedule.minutes == 0) {
    throw UsageError("a run needs a length. Give --steps or --minutes above 0.");
  }
  if (settings.model.attention == AttentionKind::linear && settings.step.dropout > 0) {
    throw UsageError(
        "linear attention never forms the weights that --dropout drops. Leave one out.");
  }
  return settings;
}

std::string find_ignored(const Choices& chosen, const Settings& settings) {
  if (chosen.model.window && settings.model.attention != AttentionKind::window) {
    return "--window has no effect without --attention window. Add that, or leave it out.";
  }
  if (chosen.schedule.max_epochs.value_or(0) > 0 && settings.schedule.steps > 0) {
    return std::format(
        "--max-epochs limits a timed run, and this one has {} steps. Give --minutes, or leave it "
        "out.",
        settings.schedule.steps);
  }
  if (chosen.preset && !settings.init.empty()) {
    const auto asked = overlay(preset_choices(*chosen.preset), chosen).model;
    const ModelConfig& actual = settings.model;
    if (asked.layers != actual.layers || asked.width != actual.width ||
        asked.context != actual.context) {
      return std::format(
          "--preset {} is another shape than that of {}, which --init keeps. Leave it out, and "
          "give --steps or --minutes.",
          *chosen.preset, settings.init);
    }
  }
  return "";
}

Strings differences(const Settings& first, const Settings& second) {
  Strings names;
  const auto compare = [&](const Setting& setting, const auto& one, const auto& other) {
    if (one != other) names.push_back(setting.name);
  };
  for_each_setting(compare, first, second);
  compare({"resized"}, first.schedule.resizings, second.schedule.resizings);
  return names;
}

bool is_incidental(const std::string& name) {
  static const std::set<std::string> names{"threads",       "device",           "kernels",
                                           "eval-every",    "checkpoint-every", "keep-checkpoints",
                                           "snapshot-ratio"};
  return names.contains(name);
}

}  // namespace intibah
