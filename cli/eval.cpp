// The commands that score text: eval and compare.
#include <numbers>
#include <numeric>
#include <set>

#include "base/json.h"
#include "cli/commands.h"
#include "model/score.h"
#include "train/run/compare.h"
#include "train/run/text.h"

namespace intibah {
namespace {

void print_total(const Score& result, const EncodedText& text, bool json) {
  const double bits = result.nats / std::numbers::ln2;
  const nlohmann::ordered_json figures = {{"tokens", result.tokens},
                                          {"bytes", text.bytes},
                                          {"loss", result.loss()},
                                          {"perplexity", std::exp(result.loss())},
                                          {"bits_per_byte", bits / text.bytes},
                                          {"bits_per_character", bits / text.characters}};
  if (json) return print(json_line(figures));
  for (const auto& [name, value] : figures.items()) {
    print(
        std::format("{:20}{:.{}f}\n", name, value.get<double>(), value.is_number_float() ? 4 : 0));
  }
}

void print_document(const Tokenizer& tokenizer, const TokenIds& ids,
                    const std::vector<float>& scores, bool per_token, bool json) {
  std::string text = tokenizer.decode(ids);
  const double sum = std::accumulate(scores.begin(), scores.end(), 0.0);
  const double bits_per_byte = -sum / std::numbers::ln2 / text.size();
  if (json) {
    nlohmann::ordered_json row = {{"text", text},
                                  {"tokens", scores.size()},
                                  {"bytes", text.size()},
                                  {"log_probability", sum},
                                  {"bits_per_byte", bits_per_byte}};
    for (size_t i = 0; per_token && i < scores.size(); ++i)
      row["pieces"].push_back(tokenizer.piece(ids[i + 1]).name);
    if (per_token) row["log_probabilities"] = scores;
    return print(json_line(row));
  }
  std::ranges::replace(text, '\n', ' ');
  print(std::format("{:15.3f}{:15.3f}{:8}  {}\n", sum, bits_per_byte, scores.size(), text));
  if (!per_token) return;
  const ShownText shown = show_tokens(ids, tokenizer);
  for (size_t i = 0; i < scores.size(); ++i)
    print(std::format("{:15.3f}{:25}{}\n", scores[i], "", shown.tokens[i + 1].label));
}

}  // namespace

int eval_command(CommandLine& line) {
  std::string path;
  Strings paths, ablated;
  ReadSettings reading;
  MachineSettings machine;
  int64_t stride = 0;
  bool each = false, per_token = false, json = false;
  line.add_model(path);
  line.add_text_to_score(paths);
  line.add({"each", "Score each document alone", each});
  line.add({"per-token", "The same, and each of its tokens", per_token});
  line.add({"stride", "Tokens between windows [the context]", stride, 1, kLargestSize});
  line.add_ablate(ablated);
  line.add_json(json);
  line.add_all(reading_settings(reading));
  line.add_all(machine_settings(machine));
  line.parse();
  const Model model = Model::load(path, machine, ablated);
  const int64_t context = model.gpt->config().context;
  if (stride > context) {
    throw UsageError("--stride {} would skip text: the model's context is {}.", stride, context);
  }
  if (stride == 0) stride = context;

  const EncodedText text = text_to_score(paths, reading, path, model.tokenizer);
  if (!each && !per_token) {
    const auto windows = scoring_windows(std::ssize(text.ids), context, stride);
    const auto token_at = [&](int64_t index) { return text.ids[index]; };
    print_total(score(*model.gpt, windows, token_at, model.options, progress_bar("Scoring")), text,
                json);
    return 0;
  }
  const std::vector<TokenIds> documents = text.documents();
  if (documents.size() == 1 && !line.has("split-on") &&
      model.tokenizer.decode(documents[0]).find('\n') != std::string::npos) {
    note("All the text is one document. To score each of its lines, add --split-on line.");
  }
  const auto scores =
      score_each(*model.gpt, documents, stride, model.options, progress_bar("Scoring"));
  if (!json) print("log-probability  bits per byte  tokens  text\n");
  for (size_t i = 0; i < documents.size(); ++i)
    print_document(model.tokenizer, documents[i], scores[i], per_token, json);
  return 0;
}

int compare_command(CommandLine& line) {
  Strings names, paths;
  std::string output;
  ReadSettings reading;
  MachineSettings machine;
  bool json = false;
  line.add({"runs", "The runs' folders", names, "RUN"}, Use::required_positional);
  line.add({"on", "Score this text. Repeatable [each run's validation text]", paths, "PATH"});
  line.add({"output", "An .html page, an .svg figure or a .csv table", output, "FILE"}, Use::once);
  line.add_json(json);
  line.add_all(reading_settings(reading));
  line.add_all(machine_settings(machine));
  line.parse();
  const std::string ending = fs::path(output).extension();
  if (!output.empty() && ending != ".html" && ending != ".svg" && ending != ".csv") {
    throw UsageError("cannot tell what to write to {}. End its name in .html, .svg or .csv.",
                     output);
  }
  if (std::ranges::count(paths, "-") > 0)
    throw UsageError(
        "--on reads its text once for each run, so it needs a file, not standard input.");
  Strings inputs = names;
  inputs.insert(inputs.end(), paths.begin(), paths.end());
  const auto file = output.empty() ? std::nullopt : std::optional(OutputFile(output, inputs));

  std::vector<ComparedRun> runs;
  for (std::set<fs::path> seen; const std::string& name : names) {
    if (!seen.insert(real_path(name)).second) throw UsageError("{} is given twice.", name);
    runs.push_back(score_run(name, paths, reading, machine));
  }
  const Comparison all(std::move(runs));
  for (const std::string& warning : all.warnings()) warn("{}", warning);
  print(json ? all.json()
             : aligned_text(all.runs_table()) + '\n' + aligned_text(all.groups_table()));
  if (!file) return 0;
  file->write(ending == ".csv"   ? csv_text(all.runs_table())
              : ending == ".svg" ? curves_svg(all.curves())
                                 : comparison_page(all.curves(), all.runs_table(),
                                                   all.groups_table(), all.warnings()));
  return 0;
}

}  // namespace intibah
