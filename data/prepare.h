#pragma once

#include "data/read/read.h"
#include "data/tokens.h"

// From the user's text to token files.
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
  Strings reversed_files;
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

struct PrepareSettings {
  Strings paths;
  Strings val_paths;  // With none, validation text is split off `paths`.
  ReadSettings reading;
  bool strip_diacritics = false;
  bool keep_duplicates = false;
  std::optional<Tokenizer> tokenizer;  // With none, one is trained.
  int64_t vocab_size = 0;              // 0 takes as many pieces as suit the text.
  uint64_t seed = 1;
  int64_t threads = 1;

  // Each field of such a row is a line, and a row that lost one would no longer be whole.
  bool has_rows_of_fields() const { return reading.fields.size() > 1; }
  NormalizerSettings normalizer() const {
    return tokenizer ? tokenizer->normalizer() : NormalizerSettings{strip_diacritics};
  }
};

// Is called with the name of a stage, and the share of it that is done.
using OnProgress = std::function<void(std::string_view stage, double share)>;

// Writes the files of a DataFolder, whose lock the caller holds. They don't depend on `threads`,
// and bad input leaves an earlier result as it was.
PrepareReport prepare(const PrepareSettings& settings, const fs::path& folder,
                      const OnProgress& progress);

// The first `count` documents that prepare() would put in the training text.
Strings preview(const PrepareSettings& settings, size_t count, const OnProgress& progress);

// The default vocabulary size for this much text. Under 92 KB it is too small for any piece but the
// bytes and the alphabet, so the text is learnt a character at a time.
int64_t planned_vocab_size(int64_t text_bytes);

}  // namespace intibah
