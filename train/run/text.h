#pragma once

#include "inspect/page.h"
#include "train/run/folder.h"

// The user's text, on its way to training or scoring, and the text that a run has stored.
namespace intibah {

// What prepare() and preview() need to know of `chosen`.
PrepareSettings text_settings(const Choices& chosen);
PrepareReport prepare_text(const Choices& chosen, const fs::path& folder);

// Throws UsageError if `chosen` asks for another size than that of a tokenizer that exists already.
void check_vocab_size(const Choices& chosen, int64_t actual);

// Warns if the model to be fine-tuned has learnt the new validation text, as far as its run shows.
void warn_if_learnt(const fs::path& base, const DataFolder& data);

// Of the text that a model's run learnt, and that of the runs that it was fine-tuned from. Nothing
// if any of those is gone.
std::optional<WordCounts> learnt_words(const fs::path& model);

// The file in which `demo` and `pronouns` keep the sentences that they generate.
inline constexpr const char* kGeneratedFile = "generated-sentences.txt";
LearntText learnt_text(const fs::path& model);  // For its live page.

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

// Finds what a text has copied from the training text. A word is what white space separates.
class CopyFinder {
 public:
  // Searches the text of the model's run, and of the runs that it was fine-tuned from. Warns if one
  // of those is gone.
  explicit CopyFinder(const fs::path& model);
  // The longest run of the text's words that also stands in one training document.
  Strings longest_run(std::string_view text) const;

 private:
  std::vector<uint64_t> words_;  // As checksums, with a 0 between documents.
};

}  // namespace intibah
