#pragma once

#include "experiment/folder.h"

// The text that a command scores: the user's, or the validation text of a run.
namespace intibah {

// Calls `visit` with the text of each document of a token file.
void for_each_document(const fs::path& path, const Tokenizer& tokenizer,
                       const std::function<void(const std::string&)>& visit);

// Normalised documents, each after <s>.
struct EncodedText {
  TokenIds ids;
  int64_t bytes = 0;
  int64_t characters = 0;
  uint64_t checksum = 0;        // Of the text, so it is the same under any tokenizer.
  std::vector<Origin> origins;  // One for each document, if the reader keeps columns.

  std::vector<TokenIds> documents() const;  // Each with its <s>.
};

// Whether documents are scored as they are, or as tidied() gives them.
enum class Spaces : uint8_t { keep, tidy };

// The text in `paths`, or the validation text of the one run there. With none, it is that of the
// run that `model_path` is of.
EncodedText text_to_score(const Strings& paths, const ReadSettings& reading,
                          const fs::path& model_path, const Tokenizer& tokenizer,
                          Spaces spaces = Spaces::keep);

}  // namespace intibah
