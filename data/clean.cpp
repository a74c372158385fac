// The first stage of a corpus: reading, normalising and dropping repeats.
#include <unicode/uchar.h>

#include "base/terminal.h"
#include "base/utf8.h"
#include "data/corpus.h"
#include "data/parallel_queue.h"
#include "data/repeats.h"

namespace intibah {
namespace {

constexpr UChar32 kTehMarbuta = U'ة';

// A part, with all that can be learnt from it alone, and so on any thread.
struct Examined {
  Part part;
  int64_t* reversal_of_file = nullptr;
  Split split = Split::train;
  NormalizerCounts normalized;
  TextKeys keys;
  int64_t letters = 0, arabic_letters = 0;
  // Words that start with ة less those that end with it. No real word starts with one.
  int64_t reversal = 0;
};

void count_letters(Examined& item) {
  const std::string& text = item.part.text;
  int64_t length = 0;  // Of the Arabic word so far.
  UChar32 last = 0;
  for (size_t at = 0; at < text.size();) {
    const UChar32 character = next_character(text, at);
    if (is_arabic_letter(character)) {
      if (++length == 2 && last == kTehMarbuta) ++item.reversal;
      if (length > 1 && character == kTehMarbuta) --item.reversal;
      last = character;
      ++item.arabic_letters;
      ++item.letters;
    } else if (!is_diacritic(character)) {
      length = 0;
      if (u_isalpha(character)) ++item.letters;
    }
  }
}

void tally(const Examined& item, PrepareReport& report) {
  report.documents_read += item.part.opens_document ? 1 : 0;
  report.letters += item.letters;
  report.arabic_letters += item.arabic_letters;
  report.normalized.presentation_forms += item.normalized.presentation_forms;
  report.normalized.controls += item.normalized.controls;
  report.normalized.tatweels += item.normalized.tatweels;
  report.normalized.diacritics += item.normalized.diacritics;
}

void check_settings(const PrepareSettings& settings) {
  if (settings.strip_diacritics && !settings.normalizer().strip_diacritics) {
    throw UsageError(
        "the given tokenizer keeps diacritics, and a model's normaliser cannot change. "
        "Leave out --strip-diacritics, or train a new tokenizer.");
  }
  if (std::ranges::count(settings.paths, "-") + std::ranges::count(settings.val_paths, "-") > 1) {
    throw UsageError("standard input can be read only once. Give - once, and files for the rest.");
  }
}

void report_reversed_files(const std::map<std::string, int64_t>& reversal, PrepareReport& report) {
  for (const auto& [file, words] : reversal) {
    if (words < 2) continue;
    report.reversed_files.push_back(file);
    warn(
        "{} seems to be reversed, as some PDF extractors leave Arabic: its words start with ة. "
        "It is used as it is; extract it again with another tool, or leave it out.",
        file == "-" ? "standard input" : file);
  }
}

}  // namespace

Corpus read_corpus(const PrepareSettings& settings, const fs::path& folder, PrepareReport& report,
                   const OnProgress& progress) {
  check_settings(settings);
  Corpus corpus;
  const auto store = std::make_shared<PartStore>(folder, progress);
  WithoutEmptyParts keep([&](const Part& part) { store->add(part); });
  WithoutEmptyParts validate([&](Part part) { corpus.validation.push_back(std::move(part)); });
  Repeats repeats(/*may_cut_lines=*/!settings.has_rows_of_fields());

  const auto examine = [&](Examined& item, int64_t /*thread*/) {
    item.part.text = normalize(item.part.text, settings.normalizer(), &item.normalized);
    item.keys = TextKeys(item.part.text);
    count_letters(item);
  };
  bool is_uncounted = false;  // The document has kept no text so far.
  const auto sort_out = [&](Examined& item) {
    Part& part = item.part;
    if (item.split == Split::test) return corpus.test.push_back(std::move(part));
    tally(item, report);
    *item.reversal_of_file += item.reversal;
    if (item.split == Split::validation) {
      repeats.add_validation(item.keys);
    } else if (std::string text = repeats.new_text(part, item.keys, report);
               !settings.keep_duplicates) {
      part.text = std::move(text);
    }
    if (is_blank(part.text)) part.text.clear();
    is_uncounted |= part.opens_document;
    if (is_uncounted && !part.text.empty()) {
      ++report.documents;
      is_uncounted = false;
    }
    WithoutEmptyParts& side = item.split == Split::validation ? validate : keep;
    side(std::move(part));
  };
  ParallelQueue<Examined> queue(settings.threads, examine, sort_out);

  std::map<std::string, int64_t> reversal;  // By file.
  const auto read = [&](const Strings& paths, SplitUse use) {
    ReadSettings reading = settings.reading;
    reading.split_use = use;
    const bool is_val_flag = use == SplitUse::none;
    read_parts(paths, reading, report.read, [&](Part part, const Origin& origin, double share) {
      const size_t bytes = part.text.size();
      const Split split = is_val_flag ? Split::validation : origin.split;
      queue.add({std::move(part), &reversal[origin.file], split}, bytes);
      progress("Reading", is_val_flag ? 0 : share);
    });
    queue.flush();
  };
  if (settings.val_paths.empty()) {
    read(settings.paths, SplitUse::all);
  } else {
    read(settings.val_paths, SplitUse::none);
    if (corpus.validation.empty()) {
      throw UserError("nothing is left of {} once it is normalised. Give --val other text.",
                      settings.val_paths[0]);
    }
    read(settings.paths, SplitUse::train_only);
  }
  report_reversed_files(reversal, report);

  corpus.for_each_training_part = std::bind_front(&PartStore::for_each, store);
  corpus.validation_is_given = !corpus.validation.empty();
  corpus.bytes = store->bytes();
  corpus.usable_bytes = store->bytes();
  return corpus;
}

}  // namespace intibah
