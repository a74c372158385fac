#include "project/compare.h"

#include <set>

#include "cli/commands.h"
#include "project/output.h"

namespace intibah {

int compare_command(CommandLine& line) {
  Strings names, paths;
  std::string output;
  ReadSettings reading;
  MachineSettings machine;
  bool json = false;
  line.add({"runs", "The runs' folders", 0, 0, "RUN"}, names, Use::required_positional);
  line.add({"on", "Score this text. Repeatable [each run's validation text]", 0, 0, "PATH"}, paths);
  line.add({"output", "An .html page, an .svg figure or a .csv table", 0, 0, "FILE"}, output,
           Use::once);
  line.add_json(json);
  for_each_reading_setting(line.adder(), reading);
  for_each_machine_setting(line.adder(), machine);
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
