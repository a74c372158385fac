#include "experiment/compare.h"

#include "cli/commands.h"
#include "experiment/output.h"

namespace intibah {

int compare_command(CommandLine& line) {
  Strings names, paths;
  std::string output, pairs_path;
  ReadSettings reading;
  MachineSettings machine;
  bool json = false, overwrite = false;
  line.add({"runs", "The runs' folders", names, "RUN"}, Use::required_positional);
  line.add({"on",
            "A column for this text, or this run's validation text. Repeatable [each run's own]",
            paths, "PATH"});
  line.add({"pairs", "A column for these minimal pairs", pairs_path, "PATH|built-in"}, Use::once);
  line.add({"output", "An .html page, an .svg figure or a .csv table", output, "FILE"}, Use::once);
  line.add_overwrite(overwrite, "the file");
  line.add_json(json);
  line.add_all(reading_settings(reading));
  line.add_machine(machine);
  line.parse();
  const std::string ending = fs::path(output).extension();
  if (!output.empty() && ending != ".html" && ending != ".svg" && ending != ".csv") {
    throw UsageError("cannot tell what to write to {}. End its name in .html, .svg or .csv.",
                     output);
  }
  if (std::ranges::count(paths, "-") > 0)
    throw UsageError(
        "--on reads its text once for each run, so it needs a file, not standard input.");
  std::optional<OutputFile> file;
  if (!output.empty()) file.emplace(output, "compare", overwrite);

  std::vector<MinimalPair> pairs;
  if (line.has("pairs")) pairs = read_pairs({pairs_path}, settings_for_pairs(reading, paths));
  std::vector<ComparedRun> runs;
  for (std::set<fs::path> seen; const std::string& name : names) {
    if (!seen.insert(real_path(name)).second) throw UsageError("{} is given twice.", name);
    runs.push_back(score_run(name, paths, reading, pairs, machine));
  }
  const Comparison all(std::move(runs));
  for (const std::string& warning : all.warnings()) warn("{}", warning);
  print(json ? all.json() : all.text());
  if (!file) return 0;
  file->write(ending == ".csv"   ? csv_text(all.runs_table())
              : ending == ".svg" ? figure_svg(all.figure())
                                 : all.page());
  return 0;
}

}  // namespace intibah
