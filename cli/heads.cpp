#include "inspect/heads.h"

#include "base/json.h"
#include "cli/commands.h"
#include "project/model.h"
#include "project/text.h"

namespace intibah {
namespace {

std::string heads_json(const HeadsReport& report) {
  nlohmann::ordered_json out = {{"tokens", report.score.tokens}, {"loss", report.score.loss()}};
  for (const HeadReport& head : report.heads) {
    auto& row = out["heads"].emplace_back();
    row = {{"layer", head.id.layer}, {"head", head.id.head}, {"loss_increase", head.loss_increase}};
    for (const auto& [name, mean] : head.patterns.means()) row[name] = mean;
  }
  return json_line(out);
}

std::string heads_table(const HeadsReport& report) {
  std::string table = std::format("Loss {:.4f} on {} tokens, with every head on.\n\n",
                                  report.score.loss(), report.score.tokens);
  table += "head  loss if off  previous     first  repeated induction   entropy  distance\n";
  for (const HeadReport& head : report.heads) {
    table += std::format("{:6}{:+11.4f}", std::format("{}.{}", head.id.layer, head.id.head),
                         head.loss_increase);
    for (const auto& [name, mean] : head.patterns.means()) table += std::format("{:10.3f}", mean);
    table += '\n';
  }
  return table;
}

}  // namespace

int heads_command(CommandLine& line) {
  std::string path;
  Strings paths;
  ReadSettings reading;
  MachineSettings machine;
  int64_t most = 16384;
  bool json = false;
  line.add_model(path);
  line.add({"text", "Files, folders or -", 0, 0, "PATH"}, paths, Use::required_positional);
  line.add({"max-tokens", "Use this many, from all over the text", 1, INT64_MAX}, most);
  line.add_json(json);
  for_each_reading_setting(line.adder(), reading);
  for_each_machine_setting(line.adder(), machine);
  line.parse();
  const Model model = Model::load(path, machine);
  const TokenIds ids = encode_files(paths, reading, model.tokenizer).ids;
  const auto windows = spread_windows(std::ssize(ids), model.gpt->config().context, most);
  const HeadsReport report = examine_heads(
      *model.gpt, ids, windows, model.pass.backend,
      [bar = ProgressBar()](double share) mutable { bar.show(share, "Switching heads off"); });
  print(json ? heads_json(report) : heads_table(report));
  return 0;
}

}  // namespace intibah
