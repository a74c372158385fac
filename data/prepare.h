#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "data/documents.h"
#include "data/folder.h"
#include "data/report.h"
#include "tokenizer/tokenizer.h"

namespace intibah {

struct TokenizerPlan {
  int64_t vocab_size;
  Learner learner = Learner::sentencepiece;
};

struct PrepareSettings {
  std::vector<std::string> paths;
  std::vector<std::string> val_paths;  // With none, validation text is split off `paths`.
  ReadSettings reading;
  bool strip_diacritics = false;
  bool keep_duplicates = false;
  std::optional<Tokenizer> tokenizer;  // With none, one is trained.
  // Asked once the amount of training text is known.
  std::function<TokenizerPlan(int64_t text_bytes)> plan_tokenizer;
  uint64_t seed = 1;
  int64_t threads = 1;

  NormalizerSettings normalizer() const {
    return tokenizer ? tokenizer->normalizer() : NormalizerSettings{strip_diacritics};
  }
};

// Writes the files of a DataFolder.
// The caller holds the folder's lock. `progress` hears the stage's name and its finished share.
// The files don't depend on `threads`, and bad input leaves an earlier result as it was.
PrepareReport prepare(const PrepareSettings& settings, const fs::path& folder,
                      const std::function<void(std::string_view stage, double share)>& progress);

}  // namespace intibah
