#include "train/run/compare.h"

#include <absl/strings/str_join.h>

#include <numbers>

#include "base/json.h"
#include "model/score.h"
#include "train/run/text.h"

namespace intibah {
namespace {

// The settings that make two runs different experiments, and not repeats of one.
Strings telling_differences(const Settings& first, const Settings& second) {
  const bool timed = first.schedule.minutes > 0 && second.schedule.minutes > 0;
  const bool planned =
      first.derived.contains("weight-decay") && second.derived.contains("weight-decay");
  Strings names = differences(first, second);
  std::erase_if(names, [&](const std::string& name) {
    // In a timed run the machine decides how far it comes. Its steps and its planned weight decay
    // follow from the speed that it happened to have.
    if (name == "threads" || name == "device" || name == "kernels") return !timed;
    if (name == "minutes") return first.schedule.steps == second.schedule.steps && !timed;
    if (name == "steps" || name == "weight-decay") return timed && (name == "steps" || planned);
    return name == "seed" || (may_change_on_resume(name) && name != "precision");
  });
  return names;
}

// A file's name need not be UTF-8, and a figure must be.
std::string as_utf8(const std::string& text) { return parse_json(json_line(text)); }

}  // namespace

ComparedRun score_run(const std::string& name, const Strings& paths, const ReadSettings& reading,
                      const MachineSettings& machine) {
  const RunFolder run(name);
  if (!run.is_run())
    throw UserError("{} is not a run. Give the folders that `train -o` wrote.", name);
  if (paths.empty() && !RunFolder::with_data_of(name))
    throw UserError("{} no longer has its validation text. Name a text with --on.", name);
  const Model model = Model::load(run.model(), machine);
  const EncodedText text = text_to_score(paths, reading, name, model.tokenizer);
  const int64_t context = model.gpt->config().context;
  const Score result = score(
      *model.gpt, scoring_windows(std::ssize(text.ids), context, context),
      [&](int64_t index) { return text.ids[index]; }, model.options,
      progress_bar("Scoring " + name));
  const Settings settings = parse_settings(overlay({}, read_config(run.config())));
  const std::vector<Metrics> metrics = run.read_metrics();
  const Metrics last = metrics.empty() ? Metrics() : metrics.back();
  return {.name = name,
          .settings = settings,
          .parameters = model.gpt->config().parameters(),
          .seconds = last.seconds,
          .bits_per_byte = result.nats / std::numbers::ln2 / text.bytes,
          .bytes = text.bytes,
          .text_checksum = text.checksum,
          .finished = last.step > 0 && last.step == settings.schedule.steps,
          .metrics = metrics};
}

Comparison::Comparison(std::vector<ComparedRun> runs) : runs_(std::move(runs)) {
  const auto add_new = [](Strings& names, const Strings& more) {
    for (const std::string& name : more) {
      if (std::ranges::count(names, name) == 0) names.push_back(name);
    }
  };
  for (const ComparedRun& run : runs_) {
    if (!run.finished)
      warnings_.push_back(run.name + " has not finished. Its best model so far is scored.");
    if (run.text_checksum == runs_[0].text_checksum) continue;
    warnings_.push_back(std::format(
        "{} and {} were scored on different bytes ({} and {} of them), so their scores cannot be "
        "compared. Score all runs on one text with --on, and give them the same "
        "--strip-diacritics.",
        runs_[0].name, run.name, runs_[0].bytes, run.bytes));
  }
  Strings telling;
  for (size_t n = 0; n < runs_.size(); ++n) {
    const Settings& settings = runs_[n].settings;
    add_new(differing_, differences(runs_[0].settings, settings));
    add_new(telling, telling_differences(runs_[0].settings, settings));
    const auto is_alike = [&](const ComparedRun& run) {
      return telling_differences(run.settings, settings).empty();
    };
    const auto twin = std::ranges::find_if(runs_, [&](const ComparedRun& run) {
      return is_alike(run) && run.settings.step.seed == settings.step.seed;
    });
    if (&*twin != &runs_[n]) {
      warnings_.push_back(std::format(
          "{} has the same settings and seed as {}, so it is no repeat, and stands alone.",
          runs_[n].name, twin->name));
      groups_.push_back({{n}, as_utf8(runs_[n].name)});
      continue;
    }
    const auto group = std::ranges::find_if(
        groups_, [&](const Group& one) { return is_alike(runs_[one.members[0]]); });
    (group == groups_.end() ? groups_.emplace_back() : *group).members.push_back(n);
  }
  for (Group& group : groups_) {
    const auto texts = as_choices(runs_[group.members[0]].settings);
    Strings parts;
    for (const std::string& name : telling) parts.push_back(name + " " + value_text(texts, name));
    if (group.label.empty())
      group.label = parts.empty() ? "all runs" : as_utf8(absl::StrJoin(parts, ", "));

    const double count = group.members.size();
    double squares = 0;
    for (const size_t n : group.members) group.mean += runs_[n].bits_per_byte / count;
    for (const size_t n : group.members)
      squares += std::pow(runs_[n].bits_per_byte - group.mean, 2);
    if (count > 1) group.deviation = std::sqrt(squares / (count - 1));
  }
}

Table Comparison::runs_table() const {
  Table table{{"run"}};
  table[0].insert(table[0].end(), differing_.begin(), differing_.end());
  table[0].insert(table[0].end(), {"parameters", "seconds", "bits_per_byte"});
  for (const ComparedRun& run : runs_) {
    const auto texts = as_choices(run.settings);
    Strings& row = table.emplace_back(Strings{as_utf8(run.name)});
    for (const std::string& name : differing_) row.push_back(as_utf8(value_text(texts, name)));
    row.insert(row.end(), {std::to_string(run.parameters), std::format("{:.0f}", run.seconds),
                           std::format("{:.4f}", run.bits_per_byte)});
  }
  return table;
}

Table Comparison::groups_table() const {
  Table table{{"setting", "runs", "mean", "deviation"}};
  for (const auto& [members, label, mean, deviation] : groups_) {
    table.push_back({label, std::to_string(members.size()), std::format("{:.4f}", mean),
                     deviation ? std::format("{:.4f}", *deviation) : "-"});
  }
  return table;
}

Curves Comparison::curves() const {
  Curves curves;
  for (const Group& group : groups_) {
    for (const size_t n : group.members) {
      Curve& curve = curves.curves.emplace_back(curves.groups.size());
      for (const Metrics& one : runs_[n].metrics) {
        if (one.validation)
          curve.points.emplace_back(one.tokens / 1e6, one.validation->bits_per_byte);
      }
    }
    // Settings that would not fit under the figure give way to the name of the group's first run.
    curves.groups.push_back(group.label.size() <= 80 ? group.label
                                                     : as_utf8(runs_[group.members[0]].name));
  }
  return curves;
}

std::string Comparison::json() const {
  using Json = nlohmann::ordered_json;
  Json out;
  for (const ComparedRun& run : runs_) {
    const auto texts = as_choices(run.settings);
    Json settings = Json::object();
    for (const std::string& name : differing_) settings[name] = value_text(texts, name);
    out["runs"].push_back({{"run", run.name},
                           {"bits_per_byte", run.bits_per_byte},
                           {"bytes", run.bytes},
                           {"parameters", run.parameters},
                           {"seconds", run.seconds},
                           {"settings", settings}});
  }
  for (const Group& group : groups_) {
    Strings names;
    for (const size_t n : group.members) names.push_back(runs_[n].name);
    out["groups"].push_back({{"setting", group.label},
                             {"runs", names},
                             {"mean", group.mean},
                             {"deviation", group.deviation.value_or(NAN)}});  // Written as null.
  }
  out["warnings"] = warnings();
  return json_line(out);
}

}  // namespace intibah
