#include "inspect/heads.h"

#include <nlohmann/json.hpp>

#include "cli/commands.h"
#include "cli/model.h"
#include "cli/progress.h"

namespace intibah {
namespace {

void print_json(const HeadsReport& report) {
  nlohmann::ordered_json out = {{"tokens", report.score.tokens}, {"loss", report.score.loss()}};
  for (const HeadReport& head : report.heads) {
    auto& row = out["heads"].emplace_back();
    row = {{"layer", head.id.layer}, {"head", head.id.head}, {"loss_increase", head.loss_increase}};
    const auto means = head.patterns.means();
    for (size_t i = 0; i < means.size(); ++i) row[kPatternNames[i]] = means[i];
  }
  std::cout << out << '\n';
}

void print_table(const HeadsReport& report) {
  std::cout << std::format("Loss {:.4f} on {} tokens, with every head on.\n\n", report.score.loss(),
                           report.score.tokens)
            << "head  loss if off  previous     first  repeated induction   entropy  distance\n";
  for (const HeadReport& head : report.heads) {
    std::cout << std::format("{:6}{:+11.4f}", std::format("{}.{}", head.id.layer, head.id.head),
                             head.loss_increase);
    for (const double mean : head.patterns.means()) std::cout << std::format("{:10.3f}", mean);
    std::cout << '\n';
  }
}

}  // namespace

int heads_command(const CommandLine& line) {
  std::string path;
  Strings paths;
  ReadSettings reading;
  MachineSettings machine;
  int64_t most = 16384;
  bool json = false;
  line.parse(
      Options{model_option(path),
              list("text", paths, "PATH", "Files, folders or -").positional().required(),
              number("max-tokens", most, 1, INT64_MAX, "Use this many, from all over the text"),
              json_option(json)} +
      reading_options(reading) + machine_options(machine));
  const Model model = Model::load(path, machine);
  const TokenIds ids = encode_files(paths, reading, model.tokenizer).ids;
  const auto windows = spread_windows(std::ssize(ids), model.gpt->config().context, most);
  const HeadsReport report = examine_heads(
      *model.gpt, ids, windows, model.pass.backend,
      [bar = ProgressBar()](double share) mutable { bar.show(share, "Switching heads off"); });
  json ? print_json(report) : print_table(report);
  return 0;
}

}  // namespace intibah
