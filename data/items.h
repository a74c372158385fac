#pragma once

#include "data/documents.h"

// The items of an experiment. Unlike training text, none may be skipped: a bad row is a UserError
// that names its line.
namespace intibah {

// Two sentences that differ in one point of grammar.
struct MinimalPair {
  std::string good, bad, kind;
};

inline constexpr const char* kBuiltInPairs = "built-in";

// A table with BLiMP's or MultiBLiMP's fields, or for kBuiltInPairs the set in data/pairs/. The
// fields in `settings`, if any, are the good sentence, the bad one and perhaps the kind.
std::vector<MinimalPair> read_pairs(const fs::path& path, const ReadSettings& settings = {});

// The lines of a text file, or a table's field "prompt", "text" or the one in `settings`.
std::vector<std::string> read_prompts(const fs::path& path, const ReadSettings& settings);

}  // namespace intibah
