#pragma once

#include "experiment/folder.h"
#include "inspect/page.h"

// Questions about the text that a model has learnt.
namespace intibah {

// Diacritics for each letter, in a sample of the training text. A fine-tuned model also knows those
// that its base has seen, and a resumed one has them on record in its `checkpoint`.
std::optional<double> learnt_diacritics(const TokenFile& training, const Tokenizer& tokenizer,
                                        const std::string& base, const fs::path& checkpoint);

// Warns if the model to be fine-tuned has learnt the new validation text, as far as its run shows.
void warn_if_learnt(const fs::path& base, const DataFolder& data);

// Of the text that a model's run learnt, and that of the runs that it was fine-tuned from. Nothing
// if any of those is gone.
std::optional<WordCounts> learnt_words(const fs::path& model);

// The file in which `demo` and `pronouns` keep the sentences that they generate.
inline constexpr const char* kGeneratedFile = "generated-sentences.txt";
LearntText learnt_text(const fs::path& model);  // For its live page.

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
