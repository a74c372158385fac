#pragma once

#include "project/settings.h"

// The user's text, on its way to training or scoring.
namespace intibah {

// Prepares the text into `folder`, showing progress. `vocab_size` is asked if a tokenizer is
// learnt.
PrepareReport prepare_text(const Settings& settings, const DataFolder& folder,
                           const std::function<int64_t(int64_t text_bytes)>& vocab_size);

// What `prepare` does. It refuses to write into a run.
PrepareReport prepare_folder(const Choices& chosen, const fs::path& folder);

// Throws UsageError if `chosen` asks for another size than that of a tokenizer that exists already.
void check_vocab_size(const Choices& chosen, int64_t actual);

struct EncodedText {
  TokenIds ids;
  int64_t bytes = 0;
  int64_t characters = 0;
};

// Every document, normalised, each after <s>.
EncodedText encode_files(const Strings& paths, const ReadSettings& reading,
                         const Tokenizer& tokenizer);

}  // namespace intibah
