#pragma once

#include "project/settings.h"

// The user's text, on its way to training or scoring.
namespace intibah {

// Prepares the text into `folder`, showing progress. If a tokenizer is to be learnt, `settings_for`
// gives the settings that decide it, once the amount of text is known.
PrepareReport prepare_text(const Settings& settings, const DataFolder& folder,
                           const std::function<Settings(int64_t text_bytes)>& settings_for);

// What `prepare` does. It refuses to write into a run.
PrepareReport prepare_folder(const Choices& chosen, const fs::path& folder);

// The first `count` documents, as they would be learnt.
Strings preview_documents(const Choices& chosen, int64_t count);

// Throws UsageError if `chosen` asks for another size than that of a tokenizer that exists already.
void check_vocab_size(const Choices& chosen, int64_t actual);

// Normalised documents, each after <s>.
struct EncodedText {
  TokenIds ids;
  int64_t bytes = 0;
  int64_t characters = 0;
  uint64_t checksum = 0;  // Of the text, so it is the same under any tokenizer.

  void add(std::string_view normalized, std::span<const TokenId> its_ids);
  std::vector<TokenIds> documents() const;  // Each with its <s>.
};

// The text in `paths`. With none, it is the validation text of the run that `model_path` is of.
EncodedText text_to_score(const Strings& paths, const ReadSettings& reading,
                          const fs::path& model_path, const Tokenizer& tokenizer);

}  // namespace intibah
