#include "base/stored.h"

#include <algorithm>
#include <fstream>

namespace intibah {
namespace {

// A folder that cannot be read holds nothing of ours. Whoever goes on to read it reports the fault.
bool has_file(const fs::path& folder, const fs::path& name) {
  std::error_code unreadable;
  return fs::is_regular_file(folder / name, unreadable);
}

// At most 64 KB of it, and without a byte-order mark or a carriage return.
std::string first_line_of(const fs::path& file) {
  std::string line(1 << 16, '\0');
  std::ifstream(file).get(line.data(), std::ssize(line));
  line.resize(line.find_first_of(std::string_view("\r\0", 2)));
  constexpr std::string_view kByteOrderMark = "\uFEFF";
  return line.starts_with(kByteOrderMark) ? line.substr(kByteOrderMark.size()) : line;
}

bool has_config_of_a_run(const fs::path& folder) {
  return has_file(folder, kConfigFile) &&
         first_line_of(folder / kConfigFile).starts_with(kConfigHeading);
}

// A config alone does not make a run, because people copy configs. A checkpoint's copy does, so
// that a run survives damage to its own.
bool holds_run(const fs::path& folder) {
  if (has_config_of_a_run(folder) && has_file(folder, kMetricsFile)) return true;
  std::error_code absent;
  for (const fs::path& checkpoint : fs::directory_iterator(folder / kCheckpointsFolder, absent)) {
    if (has_file(checkpoint, kStateFile) && has_config_of_a_run(checkpoint)) return true;
  }
  return false;
}

}  // namespace

Strings model_files() {
  Strings names(kTokenizerFiles.begin(), kTokenizerFiles.end());
  names.insert(names.end(), {kModelConfigFile, kWeightsFile});
  return names;
}

Strings checkpoint_files() {
  Strings names = model_files();
  names.insert(names.begin(), {kStateFile, kOptimizerFile, kConfigFile});
  return names;
}

PathKind kind_of(const fs::path& path) {
  if (holds_run(path)) return PathKind::run;
  if (has_file(path, kWeightsFile)) return PathKind::model;
  // A preparation that is running, or was killed, has only a partial report.
  if (has_file(path, kTrainTokensFile) || has_file(path, kValTokensFile) ||
      has_file(path, partial_path(kDataReportFile)))
    return PathKind::prepared;
  return PathKind::text;
}

bool is_stored_file(const fs::path& file) {
  const fs::path folder = file.parent_path();
  const auto is_one_of = [&](const Strings& names) {
    return std::ranges::count(names, file.filename().string()) > 0;
  };
  if (is_one_of({kConfigFile, kMetricsFile, kReportFile, kSummaryFile}) && holds_run(folder))
    return true;
  if (is_one_of({kTrainTokensFile, kValTokensFile, kDataReportFile}))
    return has_file(folder, kTrainTokensFile);
  // Prepared data keeps a tokenizer without a model.
  return (is_one_of(checkpoint_files()) || is_one_of({kCardFile})) &&
         (has_file(folder, kWeightsFile) || has_file(folder, kTokenizerFiles.back()));
}

std::string command_that_wrote(const fs::path& file) {
  if (!fs::is_regular_file(file)) return "";
  const std::string line = first_line_of(file);
  const auto has = [&](std::string_view part) { return line.find(part) != std::string::npos; };
  if (line.starts_with("row,") || line.starts_with("file,row,")) {
    for (const char* ending :
         {",position,word,surprisal,expected,unigram_surprisal", ",position,word,surprisal",
          ",text,tokens,log_probability,bits_per_byte"}) {
      if (line.ends_with(ending)) return "eval";
    }
    if (line.ends_with(",good_log_probability,bad_log_probability,right")) return "grammar";
  }
  if (line.starts_with("run,") && has(",parameters,seconds")) return "compare";
  if (line.starts_with(R"({"ids":[)") && has(R"(],"prompt_length":)")) return "attention";
  return "";
}

}  // namespace intibah
