#pragma once

#include "project/model.h"

// Samples as text: where they stop, and what they copy.
namespace intibah {

enum class Finish : uint8_t { end, stop, length };
inline Names names_of(Finish) { return {"end", "stop", "length"}; }

struct Sample {
  std::string text;  // Without the prompt, and cut before a stop string.
  TokenIds ids;      // All that were drawn.
  Finish finish;
};

// Continues `prompt` until one of `stops`, which are normalised, appears in the new text. `write`
// hears the text as it comes, apart from an ending that may yet turn into a stop string.
Sample draw_sample(const Model& model, const TokenIds& prompt, const SamplingSettings& settings,
                   const Strings& stops, const std::function<void(std::string_view)>& write);

// Finds what a text has copied from the training text. A word is what white space separates.
class CopyFinder {
 public:
  CopyFinder(const TokenFile& training, const Tokenizer& tokenizer);
  // The longest run of the text's words that also stands in one training document.
  Strings longest_run(std::string_view text) const;

 private:
  std::vector<uint64_t> words_;  // As checksums, with a 0 between documents.
};

}  // namespace intibah
