#pragma once

#include <array>

#include "base/files.h"

// The names of what Intibah stores, and how it knows its own files among the user's.
namespace intibah {

inline constexpr const char* kModelConfigFile = "config.json";
inline constexpr const char* kWeightsFile = "model.safetensors";
inline constexpr std::array kTokenizerFiles{"tokenizer.model", "tokenizer.json",
                                            "tokenizer_config.json"};
inline constexpr const char* kCardFile = "README.md";

inline constexpr const char* kTrainTokensFile = "train.tokens";
inline constexpr const char* kValTokensFile = "val.tokens";
inline constexpr const char* kDataReportFile = "data.json";

inline constexpr const char* kConfigFile = "config.toml";
inline constexpr const char* kMetricsFile = "metrics.jsonl";
inline constexpr const char* kReportFile = "report.html";
inline constexpr const char* kSummaryFile = "summary.json";
inline constexpr const char* kCheckpointsFolder = "checkpoints";
inline constexpr const char* kOptimizerFile = "optimizer.safetensors";
inline constexpr const char* kStateFile = "state.json";

// The first line of a config that a run wrote.
inline constexpr std::string_view kConfigHeading = "# The settings of an Intibah run.";

Strings model_files();
// The state file is first, so a checkpoint that is half removed does not count as one.
Strings checkpoint_files();

// Checkpoints and snapshots are models. Text is whatever is none of the others.
enum class PathKind : uint8_t { run, model, prepared, text };
PathKind kind_of(const fs::path& path);

// Whether a file is part of a run, a model or prepared data.
bool is_stored_file(const fs::path& file);

// The command that wrote a table or a JSON file, as its first line shows, or else "".
std::string command_that_wrote(const fs::path& file);

}  // namespace intibah
