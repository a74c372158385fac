#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "data/documents.h"
#include "tokenizer/normalize.h"

namespace intibah {

struct RepeatCounts {
  int64_t documents = 0;
  int64_t lines = 0;  // Long ones, in documents that are otherwise new.
};

// What prepare() did. Sizes are of normalised text.
struct PrepareReport {
  ReadCounts read;
  NormalizerCounts normalized;
  int64_t documents_read = 0;
  int64_t documents = 0;      // Kept, in training and validation together.
  RepeatCounts repeats;       // Of earlier training text.
  RepeatCounts overlap;       // Training text that is also in the validation text.
  int64_t overlap_bytes = 0;  // Of passages, whose lines are counted in `overlap` too.
  bool repeats_kept = false;
  std::vector<std::string> reversed_files;
  int64_t letters = 0;  // These two are of all the text read.
  int64_t arabic_letters = 0;
  int64_t words = 0;  // From here on, of the text kept.
  int64_t train_bytes = 0;
  int64_t val_bytes = 0;
  int64_t train_tokens = 0;
  int64_t val_tokens = 0;
  int64_t vocab_size = 0;
  double seconds = 0;  // In all, the tokenizer's training included.
  double tokenizer_seconds = 0;

  double arabic_share() const;
  double bytes_per_token() const;
  double tokens_per_word() const;
  std::string text() const;  // For people.
  std::string json() const;  // One line. It is also the content of data.json.
};

}  // namespace intibah
