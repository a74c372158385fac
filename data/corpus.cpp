#include "data/corpus.h"

#include "base/terminal.h"

namespace intibah {
namespace {

constexpr int64_t kLeastTextBytes = 100;

void warn_of_repeats(const Corpus& corpus, const PrepareReport& report) {
  const bool has_held_out_text = corpus.validation_is_given || !corpus.test.empty();
  if (has_held_out_text && report.overlap.documents + report.overlap.lines > 0) {
    warn("the training text overlaps the {} text (documents: {}, long lines: {}). {}",
         corpus.test.empty() ? "validation" : "validation or test", report.overlap.documents,
         report.overlap.lines,
         report.repeats_kept ? "They are kept, so validation will flatter the model."
                             : "They are left out of training.");
  }
  if (report.repeats_kept && !corpus.validation_is_given &&
      report.repeats.documents + report.repeats.lines > 0)
    warn("repeated text is kept, so some of the validation text may be in training too.");
}

}  // namespace

Corpus build_corpus(const PrepareSettings& settings, const fs::path& folder, PrepareReport& report,
                    const OnProgress& progress) {
  Corpus corpus = read_corpus(settings, folder, report, progress);
  if (!corpus.validation_is_given && corpus.bytes >= kLeastTextBytes)
    split_off_validation(corpus, settings);
  if (!settings.keep_duplicates) drop_leaks(corpus, settings, report);
  report.repeats_kept = settings.keep_duplicates;
  warn_of_repeats(corpus, report);
  return corpus;
}

void check_size(const Corpus& corpus, const PrepareReport& report) {
  const int64_t left = corpus.usable_bytes;
  if (left >= kLeastTextBytes) return;
  std::string advice = "Add more text.";
  if (report.overlap.documents + report.overlap.lines > 0) {
    advice = corpus.validation_is_given
                 ? "Give --val other text than the training text."
                 : "It repeats itself: add other text, or pass --keep-duplicates.";
  }
  throw UserError(
      "only {} bytes of training text are left after cleaning, and at least {} are needed. {}",
      left, kLeastTextBytes, advice);
}

}  // namespace intibah
