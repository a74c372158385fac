#include "experiment/compare.h"

#include <absl/strings/str_join.h>

#include "base/json.h"
#include "inspect/page.h"

namespace intibah {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Bilingual, english, arabic)

namespace {

// The settings that make two runs different experiments, and not repeats of one.
Strings differing_settings(const Settings& first, const Settings& second) {
  const bool timed = first.schedule.minutes > 0 && second.schedule.minutes > 0;
  const bool planned = !first.is_given("weight-decay") && !second.is_given("weight-decay");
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

std::vector<double> values_at(std::span<const double> values, std::span<const size_t> members) {
  std::vector<double> chosen;
  for (const size_t n : members) chosen.push_back(values[n]);
  return chosen;
}

Strings in_english(const std::vector<Bilingual>& texts) {
  Strings english;
  for (const Bilingual& text : texts) english.push_back(text.english);
  return english;
}

// All of a run's texts taken as one.
TextScore pooled(std::span<const TextScore> scores) {
  TextScore all;
  for (const TextScore& one : scores) all.bytes += one.bytes;
  for (const TextScore& one : scores)
    all.bits_per_byte += one.bits_per_byte * one.bytes / all.bytes;
  return all;
}

void add_new(Strings& names, const Strings& more) {
  for (const std::string& name : more) {
    if (std::ranges::count(names, name) == 0) names.push_back(name);
  }
}

}  // namespace

Comparison::Comparison(std::vector<ComparedRun> runs) : runs_(std::move(runs)) {
  for (const ComparedRun& run : runs_) {
    if (!run.finished)
      add_warning(
          {run.name + " has not finished. Its best model so far is scored.",
           std::format("لم ينتهِ التدريب {}، فقيس أفضل نماذجه حتى الآن.", isolated(run.name))});
  }
  add_measures();
  add_groups();
}

void Comparison::add_warning(const Bilingual& warning) {
  if (std::ranges::count(warnings_, warning) == 0) warnings_.push_back(warning);
}

Strings Comparison::warnings() const { return in_english(warnings_); }

void Comparison::add_measures() {
  for (const TextScore& first : runs_[0].scores) {
    Bilingual title{"Bits per byte of the validation text", "بت لكل بايت على نص التحقق"};
    if (!first.on.empty())
      title = {"Bits per byte of " + first.on, "بت لكل بايت على " + isolated(first.on)};
    Measure measure{runs_[0].scores.size() == 1 ? "bits_per_byte" : first.on, title};
    for (const ComparedRun& run : runs_) {
      const TextScore& own = run.scores[measures_.size()];
      measure.values.push_back(own.bits_per_byte);
      if (own.checksum == first.checksum) continue;
      measure.is_comparable = false;
      add_warning(
          {std::format("{} and {} were scored on different bytes ({} and {} of them), so their "
                       "scores cannot be compared. Score all runs on one text with --on, and "
                       "give them the same --strip-diacritics. If one is of an older Intibah, name "
                       "a new run after --on.",
                       runs_[0].name, run.name, first.bytes, own.bytes),
           std::format("قيس {} و{} على نصين مختلفين ({} و{} بايت)، فلا تصح المقارنة بينهما. "
                       "قِس كل التدريبات على نص واحد بالخيار {}، ووحِّد بينها الخيار {}. "
                       "وإن كان أحدها من إصدار أقدم فقِس على نص تدريب جديد.",
                       isolated(runs_[0].name), isolated(run.name), first.bytes, own.bytes,
                       isolated("--on"), isolated("--strip-diacritics"))});
    }
    measures_.push_back(measure);
  }
  if (!runs_[0].accuracy) return;
  measures_.push_back({.name = "grammar",
                       .title = {"Pairs right, in per cent", "النسبة المئوية للأزواج الصحيحة"},
                       .is_accuracy = true});
  for (const ComparedRun& run : runs_)
    measures_.back().values.push_back(100 * run.accuracy.value_or(NAN));
}

void Comparison::add_groups() {
  Strings telling;
  for (size_t n = 0; n < runs_.size(); ++n) {
    const Settings& settings = runs_[n].settings;
    add_new(differing_, differences(runs_[0].settings, settings));
    add_new(telling, differing_settings(runs_[0].settings, settings));
    const auto is_alike = [&](const ComparedRun& run) {
      return differing_settings(run.settings, settings).empty();
    };
    const auto twin = std::ranges::find_if(runs_, [&](const ComparedRun& run) {
      return is_alike(run) && run.settings.step.seed == settings.step.seed;
    });
    if (&*twin != &runs_[n]) {
      add_warning(
          {std::format(
               "{} has the same settings and seed as {}, so it is no repeat, and stands alone.",
               runs_[n].name, twin->name),
           std::format("للتدريب {} إعدادات {} وبذرته نفسها، فلا يُعدّ تكرارًا له، ويُعرض وحده.",
                       isolated(runs_[n].name), isolated(twin->name))});
      groups_.push_back({{n}, runs_[n].name});
      continue;
    }
    const auto group = std::ranges::find_if(
        groups_, [&](const Group& one) { return is_alike(runs_[one.members[0]]); });
    if (group == groups_.end()) {
      groups_.push_back({{n}});
    } else {
      group->members.push_back(n);
    }
  }
  for (Group& group : groups_) {
    const Settings& settings = runs_[group.members[0]].settings;
    Strings parts;
    for (const std::string& name : telling)
      parts.push_back(name + " " + value_text(settings, name));
    if (group.label.empty())
      group.label = parts.empty() ? "all runs" : as_utf8(absl::StrJoin(parts, ", "));
  }
}

// These follow from what was chosen, so they are part of what is being compared.
Strings Comparison::planned_differences() const {
  Strings names;
  for (const std::string& name : differing_) {
    const auto is_planned = [&](const ComparedRun& run) { return !run.settings.is_given(name); };
    if (!is_length(name) && std::ranges::all_of(runs_, is_planned)) names.push_back(name);
  }
  return names;
}

// Settings that would not fit on a line give way to the name of the group's first run.
std::string Comparison::short_label(const Group& group) const {
  return group.label.size() <= 80 ? group.label : runs_[group.members[0]].name;
}

Table Comparison::runs_table() const {
  Table table{{"run"}};
  for (const Measure& measure : measures_) table[0].push_back(measure.name);
  table[0].insert(table[0].end(), {"parameters", "seconds"});
  table[0].insert(table[0].end(), differing_.begin(), differing_.end());
  for (size_t n = 0; n < runs_.size(); ++n) {
    const ComparedRun& run = runs_[n];
    Strings& row = table.emplace_back(Strings{run.name});
    for (const Measure& measure : measures_) row.push_back(measure.text(measure.values[n]));
    row.insert(row.end(), {std::to_string(run.parameters), std::format("{:.0f}", run.seconds)});
    for (const std::string& name : differing_)
      row.push_back(as_utf8(value_text(run.settings, name)));
  }
  return table;
}

Table Comparison::groups_table() const {
  Table table{{"setting", "runs"}};
  for (const Measure& measure : measures_)
    table[0].insert(table[0].end(), {measure.name, "deviation"});
  for (const Group& group : groups_) {
    if (group.members.size() == 1) continue;
    Strings& row =
        table.emplace_back(Strings{short_label(group), std::to_string(group.members.size())});
    for (const Measure& measure : measures_) {
      const Spread spread = spread_of(values_at(measure.values, group.members));
      row.insert(row.end(), {measure.text(spread.mean), measure.text(spread.deviation)});
    }
  }
  return table;
}

std::vector<std::pair<Comparison::Measure, Gap>> Comparison::gaps() const {
  std::vector<std::pair<Measure, Gap>> gaps;
  for (const Measure& measure : measures_) {
    const auto is_number = [](double value) { return std::isfinite(value); };
    if (groups_.size() < 2 || !measure.is_comparable ||
        !std::ranges::all_of(measure.values, is_number))
      continue;
    std::vector<Contender> contenders;
    contenders.reserve(groups_.size());
    for (const Group& group : groups_)
      contenders.push_back(
          {short_label(group), spread_of(values_at(measure.values, group.members))});
    gaps.emplace_back(measure, deciding_gap(contenders, measure.is_accuracy, measure.decimals()));
  }
  return gaps;
}

std::vector<Bilingual> Comparison::verdicts_in_both() const {
  std::vector<Bilingual> verdicts;
  for (const auto& [measure, gap] : gaps()) {
    const Bilingual verdict = verdict_on(gap, measure.decimals());
    verdicts.push_back({measure.title.english + ": " + verdict.english,
                        measure.title.arabic + ": " + verdict.arabic});
  }
  return verdicts;
}

Strings Comparison::verdicts() const { return in_english(verdicts_in_both()); }

// A run has curves only of its own validation text, so any other measure is drawn as dots.
Figure Comparison::figure() const {
  const bool has_curves = runs_[0].scores[0].on.empty();
  Figure figure;
  for (const Group& group : groups_) {
    for (size_t n = 0; has_curves && n < group.members.size(); ++n) {
      Curve& curve = figure.curves.emplace_back(figure.groups.size());
      for (const Metrics& one : runs_[group.members[n]].metrics) {
        if (one.validation)
          curve.points.emplace_back(one.tokens / 1e6, one.validation->bits_per_byte);
      }
    }
    figure.groups.push_back(short_label(group));
  }
  for (const Measure& measure : std::span(measures_).subspan(has_curves ? 1 : 0)) {
    DotPlot plot{measure.title, {}, measure.decimals()};
    if (!measure.is_accuracy) {
      plot.title.english += " (lower is better)";
      plot.title.arabic += " (الأقل أفضل)";
    }
    for (const Group& group : groups_)
      plot.values.push_back(values_at(measure.values, group.members));
    figure.plots.push_back(plot);
  }
  return figure;
}

std::string Comparison::text() const {
  std::string text = aligned_text(runs_table());
  if (const Table groups = groups_table(); groups.size() > 1) text += '\n' + aligned_text(groups);
  Strings lines = verdicts();
  if (const Strings planned = planned_differences(); !planned.empty()) {
    lines.push_back(std::format("The plan gave the runs different {}. A flag holds each fixed.",
                                absl::StrJoin(planned, ", ")));
  }
  const std::string sentences = absl::StrJoin(lines, "\n");
  return sentences.empty() ? text : text + '\n' + sentences + '\n';
}

std::string Comparison::page() const {
  const Figure drawn = figure();
  const Bilingual svg{figure_svg(drawn, Language::english), figure_svg(drawn, Language::arabic)};
  return assemble_page("compare", json_line(nlohmann::json{{"figure", svg},
                                                           {"has_curves", !drawn.curves.empty()},
                                                           {"runs", runs_table()},
                                                           {"groups", groups_table()},
                                                           {"verdicts", verdicts_in_both()},
                                                           {"planned", planned_differences()},
                                                           {"warnings", warnings_}}));
}

std::string Comparison::json() const {
  using Json = nlohmann::ordered_json;
  Json out;
  std::vector<double> pooled_bits;
  for (const ComparedRun& run : runs_) {
    const TextScore all = pooled(run.scores);
    pooled_bits.push_back(all.bits_per_byte);
    Json row = {{"run", run.name},        {"bits_per_byte", all.bits_per_byte},
                {"bytes", all.bytes},     {"parameters", run.parameters},
                {"seconds", run.seconds}, {"settings", Json::object()}};
    for (const std::string& name : differing_)
      row["settings"][name] = value_text(run.settings, name);
    for (const TextScore& one : run.scores) {
      row["scores"].push_back({{"on", one.on.empty() ? run.name : one.on},
                               {"bits_per_byte", one.bits_per_byte},
                               {"bytes", one.bytes}});
    }
    if (const auto accuracy = run.accuracy) row["accuracy"] = *accuracy;
    out["runs"].push_back(row);
  }
  for (const Group& group : groups_) {
    Strings names;
    for (const size_t n : group.members) names.push_back(runs_[n].name);
    const auto [count, mean, deviation] = spread_of(values_at(pooled_bits, group.members));
    out["groups"].push_back(  // NaN is written as null.
        {{"setting", group.label}, {"runs", names}, {"mean", mean}, {"deviation", deviation}});
  }
  out["verdicts"] = verdicts();
  out["gaps"] = Json::array();
  for (const auto& [measure, gap] : gaps()) {
    out["gaps"].push_back({{"measure", measure.name},
                           {"ahead", gap.ahead},
                           {"behind", gap.behind},
                           {"gap", gap.size},
                           {"p_value", gap.p_value},
                           {"clear", gap.is_clear()}});
  }
  out["planned"] = planned_differences();
  out["warnings"] = warnings();
  return json_line(out);
}

}  // namespace intibah
