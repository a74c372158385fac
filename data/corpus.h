#pragma once

#include "data/parts.h"

// From the user's files to training and validation text. corpus.cpp lists the stages, and each has
// a file of its own.
namespace intibah {

struct Corpus {
  ForEachPart for_each_training_part;
  std::vector<Part> validation;
  std::vector<Part> test;            // What a data set holds out. It is neither learnt nor scored.
  bool validation_is_given = false;  // By --val or by a data set, and not split off.
  int64_t bytes = 0;                 // Of the training text, before the split.
  int64_t usable_bytes = 0;          // The same, or what is left if leaks were dropped.
};

// Runs all the stages, and counts what they find in `report`. The text waits in a file in `folder`.
Corpus build_corpus(const PrepareSettings& settings, const fs::path& folder, PrepareReport& report,
                    const OnProgress& progress);

// Throws UserError if too little is left to train on.
void check_size(const Corpus& corpus, const PrepareReport& report);

// clean.cpp: reads and normalises all the input, and drops what repeats.
Corpus read_corpus(const PrepareSettings& settings, const fs::path& folder, PrepareReport& report,
                   const OnProgress& progress);

// split.cpp: moves about 4% of the training text, and at most about 1 MB, to validation.
void split_off_validation(Corpus& corpus, const PrepareSettings& settings);

// A passage of the text that is held out for validation.
struct HeldOut {
  int64_t part;  // Its part's number, and its start there.
  size_t begin;
  std::string text;
};

// The passages to move, in the text's order. Whether one is chosen depends on its content, not on
// its position. So what a model has learnt does not turn up in validation when the corpus grows.
// With `are_rows`, each part is a row of several fields, which stay together.
std::vector<HeldOut> choose_validation(int64_t text_bytes,
                                       const std::function<void(const VisitPart&)>& for_each_part,
                                       bool are_rows = false);

// leaks.cpp: takes copies of the validation and test text out of the training text.
void drop_leaks(Corpus& corpus, const PrepareSettings& settings, PrepareReport& report);

}  // namespace intibah
