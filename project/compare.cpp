#include "project/compare.h"

#include <absl/strings/str_join.h>

#include <numbers>

#include "base/json.h"
#include "model/score.h"
#include "project/config.h"
#include "project/run_folder.h"
#include "project/text.h"

namespace intibah {
namespace {

// The settings that make two runs different experiments, and not repeats of one.
Strings telling_differences(const Settings& first, const Settings& second) {
  const bool timed = first.schedule.minutes > 0 && second.schedule.minutes > 0;
  const auto [less, more] =
      std::minmax(first.step.optimizer.weight_decay, second.step.optimizer.weight_decay);
  Strings names = differences(first, second);
  std::erase_if(names, [&](const std::string& name) {
    // In a timed run the threads decide how far it comes. Its steps and its planned weight decay
    // follow from the speed that the machine happened to have.
    if (name == "threads" || name == "device" || name == "kernels") return !timed;
    if (name == "steps" || name == "resized") return timed;
    if (name == "weight-decay")
      return timed && more < 1.25 * less && first.step.seed != second.step.seed;
    return name == "seed" || is_incidental(name);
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
  return {.name = name,
          .settings = complete(read_config(run.config())),
          .parameters = model.gpt->config().parameters(),
          .seconds = run.logged_progress().seconds,
          .bits_per_byte = result.nats / std::numbers::ln2 / text.bytes,
          .bytes = text.bytes,
          .text_checksum = text.checksum,
          .finished = run.state() == RunState::finished,
          .metrics = fs::exists(run.metrics()) ? read_file(run.metrics()) : ""};
}

Comparison::Comparison(std::vector<ComparedRun> runs) : runs_(std::move(runs)) {
  const auto add_new = [](Strings& names, const Strings& more) {
    for (const std::string& name : more) {
      if (std::ranges::count(names, name) == 0) names.push_back(name);
    }
  };
  Strings telling;
  for (size_t n = 0; n < runs_.size(); ++n) {
    const Settings& settings = runs_[n].settings;
    add_new(differing_, differences(runs_[0].settings, settings));
    add_new(telling, telling_differences(runs_[0].settings, settings));
    const auto group = std::ranges::find_if(groups_, [&](const Group& one) {
      return telling_differences(runs_[one.members[0]].settings, settings).empty();
    });
    (group == groups_.end() ? groups_.emplace_back() : *group).members.push_back(n);
  }
  for (Group& group : groups_) {
    const auto texts = settings_as_text(runs_[group.members[0]].settings);
    Strings parts;
    for (const std::string& name : telling) parts.push_back(name + " " + texts.at(name));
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
    const auto texts = settings_as_text(run.settings);
    Strings& row = table.emplace_back(Strings{as_utf8(run.name)});
    for (const std::string& name : differing_) row.push_back(as_utf8(texts.at(name)));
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
    for (const size_t n : group.members)
      curves.curves.push_back(validation_curve(runs_[n].metrics, curves.groups.size()));
    // Settings that would not fit under the figure give way to the name of the group's first run.
    curves.groups.push_back(group.label.size() <= 80 ? group.label
                                                     : as_utf8(runs_[group.members[0]].name));
  }
  return curves;
}

Strings Comparison::warnings() const {
  Strings found;
  for (const ComparedRun& run : runs_) {
    if (!run.finished)
      found.push_back(run.name + " has not finished. Its best model so far is scored.");
    if (run.text_checksum == runs_[0].text_checksum) continue;
    found.push_back(std::format(
        "{} and {} were scored on different bytes ({} and {} of them), so their scores cannot be "
        "compared. Score all runs on one text with --on, and give them the same "
        "--strip-diacritics.",
        runs_[0].name, run.name, runs_[0].bytes, run.bytes));
  }
  return found;
}

std::string Comparison::json() const {
  using Json = nlohmann::ordered_json;
  Json out;
  for (const ComparedRun& run : runs_) {
    const auto texts = settings_as_text(run.settings);
    Json settings = Json::object();
    for (const std::string& name : differing_) settings[name] = texts.at(name);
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
