#include "inspect/heads.h"

#include "base/json.h"
#include "cli/commands.h"
#include "experiment/scored_text.h"
#include "inspect/agreement.h"

namespace intibah {
namespace {

// How the pairs fare with every head on, and with each head off in turn.
struct PairsReport {
  GrammarResult with_all;
  AgreementReport agreement;
  std::vector<GrammarResult> without;
};

PairsReport test_heads(const Model& model, std::span<const MinimalPair> all,
                       const HeadsReport& report) {
  const PairsTest test(all, model);
  test.print_warnings();
  const Backend backend = model.options.backend;
  PairsReport pairs{test.run({backend}), find_agreement_head(model, all)};
  ProgressBar bar;
  for (const HeadReport& head : report.heads) {
    pairs.without.push_back(test.run({.backend = backend, .ablated = {head.id}}));
    bar.show(1.0 * pairs.without.size() / report.heads.size(), "Testing the pairs");
  }
  return pairs;
}

void add_accuracies(nlohmann::ordered_json& to, const GrammarResult& result, const char* field) {
  to[field] = result.overall.share();
  for (const auto& [kind, accuracy] : result.kinds)
    to["kinds"].push_back({{"kind", kind}, {"pairs", accuracy.pairs}, {field, accuracy.share()}});
}

Strings leader_names(const AgreementReport& found) {
  Strings names;
  for (const HeadId head : found.leaders) names.push_back(head.name());
  return names;
}

std::string heads_json(const HeadsReport& report, const std::optional<PairsReport>& pairs) {
  nlohmann::ordered_json out = {{"tokens", report.score.tokens}, {"loss", report.score.loss()}};
  if (pairs) add_accuracies(out, pairs->with_all, "accuracy");
  const bool is_marked = pairs && !pairs->agreement.cases.empty();
  if (is_marked) {
    const AgreementReport& found = pairs->agreement;
    const bool is_clear = found.leaders.size() == 1;
    out["agreement"] = {{"pairs", found.cases.size()},
                        {"layer", is_clear ? nlohmann::json(found.leaders[0].layer) : nullptr},
                        {"head", is_clear ? nlohmann::json(found.leaders[0].head) : nullptr},
                        {"leaders", leader_names(found)},
                        {"distance", found.distance},
                        {"distance_accuracy", found.at_distance.share()}};
  }
  for (size_t n = 0; const HeadReport& head : report.heads) {
    auto& row = out["heads"].emplace_back();
    row = {{"layer", head.id.layer}, {"head", head.id.head}, {"loss_increase", head.loss_increase}};
    for (const auto& [name, mean] : head.patterns.means()) row[name] = mean;
    if (is_marked) row["looks_at_noun"] = pairs->agreement.heads[n].share();
    if (pairs) add_accuracies(row, pairs->without[n++], "accuracy_without");
  }
  return json_line(out);
}

std::string heads_table(const HeadsReport& report) {
  std::string table = std::format("Loss {:.4f} on {} tokens, with every head on.\n\n",
                                  report.score.loss(), report.score.tokens);
  table += "head  loss if off  previous     first  repeated induction   entropy  distance\n";
  for (const HeadReport& head : report.heads) {
    table += std::format("{:6}{:+11.4f}", head.id.name(), head.loss_increase);
    for (const auto& [name, mean] : head.patterns.means()) table += std::format("{:10.3f}", mean);
    table += '\n';
  }
  return table;
}

std::string agreement_text(const AgreementReport& found) {
  if (found.cases.empty())
    return "\nNo pair marks, in a column agrees_with, a word that is two or more before its "
           "form.\n";
  const Strings names = leader_names(found);
  std::string subject = "No head clearly beats a fixed distance. The best";
  if (names.size() == 1) subject = std::format("Head {} most often", names[0]);
  if (names.size() > 1)
    subject = std::format("These pairs cannot tell heads {} apart. The first", some_of(names));
  const double best = 100 * std::ranges::max(found.heads, {}, &Accuracy::right).share();
  return std::format(
      "\n{} looks at the word that a form agrees with: in {:.0f}% of {} pairs, where \"{} words "
      "back\" gets {:.0f}%.\n",
      subject, best, found.cases.size(), found.distance, 100 * found.at_distance.share());
}

// A row a kind, and a column a head, in as many tables as fit a terminal's width.
std::string pairs_tables(const HeadsReport& report, const PairsReport& pairs) {
  constexpr size_t kColumns = 12;
  std::string text = "\nAccuracy on the pairs, and its change in points with each head off.\n";
  for (size_t first = 0; first < report.heads.size(); first += kColumns) {
    const size_t end = std::min(first + kColumns, report.heads.size());
    Table table{{"kind", "accuracy"}};
    for (size_t n = first; n < end; ++n) table[0].push_back(report.heads[n].id.name());
    const auto add_row = [&](const std::string& name, const auto& accuracy_in) {
      const double before = 100 * accuracy_in(pairs.with_all).share();
      table.push_back({name, std::format("{:.1f}%", before)});
      for (size_t n = first; n < end; ++n)
        table.back().push_back(
            std::format("{:+.1f}", 100 * accuracy_in(pairs.without[n]).share() - before));
    };
    for (const auto& [kind, accuracy] : pairs.with_all.kinds)
      add_row(kind, [&](const GrammarResult& result) { return result.kinds.at(kind); });
    add_row("all", [](const GrammarResult& result) { return result.overall; });
    text += '\n' + aligned_text(table);
  }
  return text + agreement_text(pairs.agreement);
}

}  // namespace

int heads_command(CommandLine& line) {
  std::string path, pairs_path;
  Strings paths;
  ReadSettings reading;
  MachineSettings machine;
  int64_t most = 16384;
  bool json = false;
  line.add_model(path);
  line.add_text_to_score(paths);
  line.add({"pairs", "Also find the heads that matter to these minimal pairs", pairs_path,
            "FILE|built-in"},
           Use::once);
  line.add({"max-tokens", "Use this many, from all over the text", most, 1, INT64_MAX});
  line.add_json(json);
  line.add_all(reading_settings(reading));
  line.add_machine(machine);
  line.parse();
  const Model model = Model::load(path, machine);
  std::vector<MinimalPair> all_pairs;
  if (line.has("pairs")) all_pairs = read_pairs({pairs_path}, settings_for_pairs(reading, paths));
  const TokenIds ids = text_to_score(paths, reading, path, model.tokenizer).ids;
  const auto windows = spread_windows(std::ssize(ids), model.gpt->config().context, most);
  const HeadsReport report = examine_heads(*model.gpt, ids, windows, model.options.backend,
                                           progress_bar("Switching heads off"));
  std::optional<PairsReport> pairs;
  if (line.has("pairs")) pairs = test_heads(model, all_pairs, report);
  print(json ? heads_json(report, pairs)
             : heads_table(report) + (pairs ? pairs_tables(report, *pairs) : ""));
  return 0;
}

}  // namespace intibah
