#include "project/grammar.h"

#include "base/json.h"
#include "base/table.h"
#include "cli/commands.h"
#include "project/run_folder.h"

namespace intibah {

int grammar_command(CommandLine& line) {
  std::string path, pairs = kBuiltInPairs;
  ReadSettings reading;
  Strings ablated;
  MachineSettings machine;
  bool json = false;
  line.add_model(path);
  line.add({"pairs", "A table of minimal pairs", 0, 0, "PAIRS"}, pairs, Use::positional);
  for_each_file_setting(line.adder(), reading);
  line.add(
      {"field", "The good sentence's column, then the bad one's, then the kind's", 0, 0, "NAME"},
      reading.fields);
  line.add(remove_setting(), reading.removals);
  line.add_ablate(ablated);
  line.add_json(json);
  for_each_machine_setting(line.adder(), machine);
  line.parse();
  const Model model = Model::load(path, machine, ablated);
  const PairsTest test(read_pairs(pairs, reading), model);
  const GrammarResult result = test.run(model.pass, progress_bar("Scoring"));
  std::optional<GrammarResult> unigram;
  if (const auto run = RunFolder::with_data_of(path))
    unigram = test.run_unigram(TokenFile(run->data().train()));

  Table table{{"kind", "pairs", "accuracy", "95% interval", "unigram"}};
  const auto describe = [&](const std::string& name, const Accuracy& own,
                            const Accuracy* baseline) {
    const auto [low, high] = own.interval();
    table.push_back({name, std::to_string(own.pairs), std::format("{:.1f}%", 100 * own.share()),
                     std::format("{:.1f} to {:.1f}", 100 * low, 100 * high),
                     baseline ? std::format("{:.1f}%", 100 * baseline->share()) : "-"});
    nlohmann::ordered_json fields = {
        {"pairs", own.pairs}, {"accuracy", own.share()}, {"interval", {low, high}}};
    if (baseline) fields["unigram_accuracy"] = baseline->share();
    return fields;
  };
  nlohmann::ordered_json kinds;
  for (const auto& [kind, accuracy] : result.kinds) {
    kinds.emplace_back(
        describe(kind, accuracy, unigram ? &unigram->kinds[kind] : nullptr))["kind"] = kind;
  }
  nlohmann::ordered_json report =
      describe("all", result.overall, unigram ? &unigram->overall : nullptr);
  report["kinds"] = kinds;
  print(json ? json_line(report) : aligned_text(table));
  return 0;
}

}  // namespace intibah
