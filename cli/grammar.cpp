#include "inspect/grammar.h"

#include "base/json.h"
#include "cli/commands.h"
#include "cli/results.h"
#include "experiment/folder.h"

namespace intibah {
namespace {

void write_pairs(ResultsFile& file, std::span<const MinimalPair> pairs,
                 const GrammarResult& result) {
  for (size_t n = 0; n < pairs.size(); ++n) {
    file.add(pairs[n].origin,
             {std::format("{:.4f}", result.log_probabilities[2 * n]),
              std::format("{:.4f}", result.log_probabilities[2 * n + 1]),
              std::isnan(result.right[n]) ? "" : std::format("{}", result.right[n])});
  }
  file.write();
}

}  // namespace

int grammar_command(CommandLine& line) {
  std::string path, output;
  ReadSettings reading;
  Strings paths, ablated;
  MachineSettings machine;
  bool json = false, overwrite = false;
  line.add_model(path);
  line.add({"pairs", "Tables of minimal pairs, or folders of them [built-in]", paths, "PAIRS"},
           Use::positional);
  line.add({"output", "Write a row for each pair", output, "FILE.csv"}, Use::once);
  line.add_overwrite(overwrite, "the file");
  for (const Setting& setting : reading_settings(reading)) {
    // A pair is a row, so nothing else ends it. --field has its own meaning, below.
    const bool ends_documents = setting.name == "split-on" || setting.name == "separator";
    if (!ends_documents && setting.name != "field") line.add(setting);
  }
  line.add({"field", "The good sentence's column, then the bad one's, then the kind's",
            reading.fields, "NAME"});
  line.add_ablate(ablated);
  line.add_json(json);
  line.add_machine(machine);
  line.parse();
  if (paths.empty()) paths = {kBuiltInPairs};
  reading.keeps_columns = line.has("output");
  std::optional<ResultsFile> file;
  if (line.has("output"))
    file.emplace(output, "grammar", overwrite,
                 Strings{"good_log_probability", "bad_log_probability", "right"});
  const Model model = Model::load(path, machine, ablated);
  const std::vector<MinimalPair> pairs = read_pairs(paths, reading);
  const PairsTest test(pairs, model);
  test.print_warnings();
  const GrammarResult result = test.run(model.options, progress_bar("Scoring"));
  if (file) write_pairs(*file, pairs, result);
  std::optional<GrammarResult> unigram;
  if (const auto run = RunFolder::with_data_of(path))
    unigram = test.run_unigram(TokenFile(run->data().train()));

  Table table{{"kind", "pairs", "accuracy", "95% interval", "unigram"}};
  const auto describe = [&](const std::string& name, const Accuracy& own,
                            const Accuracy* baseline) {
    const auto [low, high] = own.interval();
    if (own.pairs > 0)
      table.push_back({name, std::to_string(own.pairs), std::format("{:.1f}%", 100 * own.share()),
                       std::format("{:.1f} to {:.1f}", 100 * low, 100 * high),
                       baseline ? std::format("{:.1f}%", 100 * baseline->share()) : "-"});
    nlohmann::ordered_json fields = {
        {"pairs", own.pairs}, {"accuracy", own.share()}, {"interval", {low, high}}};
    if (baseline) fields["unigram_accuracy"] = baseline->share();
    return fields;
  };
  nlohmann::ordered_json kinds = nlohmann::ordered_json::array();
  for (const auto& [kind, accuracy] : result.kinds) {
    kinds.push_back(describe(kind, accuracy, unigram ? &unigram->kinds[kind] : nullptr));
    kinds.back()["kind"] = kind;
  }
  nlohmann::ordered_json report =
      describe("all", result.overall, unigram ? &unigram->overall : nullptr);
  report["equal_pairs"] = test.equal_pairs().size();
  report["kinds"] = kinds;
  print(json ? json_line(report) : aligned_text(table));
  return 0;
}

}  // namespace intibah
