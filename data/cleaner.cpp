#include "data/cleaner.h"

#include <absl/container/flat_hash_set.h>
#include <unicode/uchar.h>

#include <map>

#include "base/error.h"
#include "base/hash.h"
#include "base/terminal.h"
#include "data/batches.h"
#include "data/lines.h"
#include "data/overlap.h"
#include "tokenizer/utf8.h"

namespace intibah {
namespace {

// About ten words. Shorter lines, such as headings and refrains, repeat by nature.
constexpr int64_t kLongLineCharacters = 40;
constexpr UChar32 kTehMarbuta = U'ة';

struct LongLine {
  size_t start;
  size_t end;  // After its newline.
  uint64_t key;
};

// A part, with all that can be learnt from it alone, and so on any thread.
struct Examined {
  Part part;
  const std::string* file = nullptr;
  NormalizerCounts normalized;
  uint64_t key = 0;
  std::vector<LongLine> long_lines;
  int64_t letters = 0;
  int64_t arabic_letters = 0;
  // Words that start with ة less those that end with it. No real word starts with one.
  int64_t reversal = 0;
};

void compute_keys(Examined& item) {
  const std::string& text = item.part.text;
  for (size_t at = 0; at < text.size();) {
    // Seeded apart from a document's key, so that a document of one line doesn't repeat itself.
    LongLine line{.start = at, .key = 1};
    int64_t characters = 0;
    for (UChar32 character = 0; character != '\n' && at < text.size();) {
      character = next_character(text, at);
      if (const UChar32 folded = fold(character)) {
        line.key = mix(line.key, folded);
        item.key = mix(item.key, folded);
        ++characters;
      }
    }
    line.end = at;
    if (characters >= kLongLineCharacters) item.long_lines.push_back(line);
  }
}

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

// Remembers a 64-bit key for each document and long line.
class Repeats {
 public:
  Repeats(const ReadSettings& settings, PrepareReport& report)
      : most_keys_(settings.version > 1 ? kMostKeys : SIZE_MAX), report_(report) {}

  void add_validation(const Examined& item) {
    val_.insert(item.key);
    for (const LongLine& line : item.long_lines) val_.insert(line.key);
  }

  // The item's text without what has been seen before.
  std::string new_text(const Examined& item) {
    // A later part goes whole only with the parts before it: its last line alone is no document.
    RepeatCounts* whole = seen(item.key);
    dropping_ = whole != nullptr && (item.part.opens_document || dropping_);
    if (dropping_) {
      whole->documents += item.part.opens_document ? 1 : 0;
      return "";
    }
    const std::string& text = item.part.text;
    std::string kept;
    size_t copied = 0;
    for (const LongLine& line : item.long_lines) {
      if (RepeatCounts* counts = seen(line.key)) {
        ++counts->lines;
        kept.append(text, copied, line.start - copied);
        copied = line.end;
      }
    }
    if (copied == 0) return text;
    kept.append(text, copied);
    if (kept.ends_with('\n') && !text.ends_with('\n')) kept.pop_back();
    if (kept.empty()) return kept;
    // What is left, such as a title, may be all of another document.
    Examined rest{.part = {std::move(kept), item.part.opens_document}};
    compute_keys(rest);
    RepeatCounts* counts = rest.part.opens_document ? seen(rest.key) : nullptr;
    if (counts == nullptr) return std::move(rest.part.text);
    ++counts->documents;
    return "";
  }

 private:
  // Where to count `key` as a repeat, or null if this is its first time.
  RepeatCounts* seen(uint64_t key) {
    if (val_.contains(key)) return &report_.overlap;
    if (train_.size() >= most_keys_) return train_.contains(key) ? &report_.repeats : nullptr;
    if (!train_.insert(key).second) return &report_.repeats;
    if (train_.size() == most_keys_) {
      note("Repeats are found only of the first {} million documents and long lines.",
           most_keys_ / 1'000'000);
    }
    return nullptr;
  }

  static constexpr size_t kMostKeys = 14'000'000;  // They fill a table of 150 MB.

  size_t most_keys_;
  PrepareReport& report_;
  absl::flat_hash_set<uint64_t> train_;
  absl::flat_hash_set<uint64_t> val_;
  bool dropping_ = false;  // Every part of this document so far.
};

void tally(const Examined& item, PrepareReport& report) {
  report.documents_read += item.part.opens_document ? 1 : 0;
  report.letters += item.letters;
  report.arabic_letters += item.arabic_letters;
  report.normalized.presentation_forms += item.normalized.presentation_forms;
  report.normalized.controls += item.normalized.controls;
  report.normalized.tatweels += item.normalized.tatweels;
  report.normalized.diacritics += item.normalized.diacritics;
}

// Reads `paths`, and hands over each part normalised and examined.
void examine_all(const std::vector<std::string>& paths, const PrepareSettings& settings,
                 PrepareReport& report, const std::function<void(double)>& progress,
                 const std::function<void(Examined&)>& visit) {
  std::map<std::string, int64_t> reversal;  // By file.
  const auto examine = [&](Examined& item, int64_t /*thread*/) {
    item.part.text = normalize(item.part.text, settings.normalizer(), &item.normalized);
    compute_keys(item);
    count_letters(item);
  };
  Batches<Examined> batches(settings.threads, examine, [&](Examined& item) {
    tally(item, report);
    reversal[*item.file] += item.reversal;
    visit(item);
  });
  const ReadCounts read =
      read_parts(paths, settings.reading, [&](Part part, const fs::path& file, double share) {
        const size_t bytes = part.text.size();
        batches.add({std::move(part), &reversal.try_emplace(file.native()).first->first}, bytes);
        progress(share);
      });
  batches.flush();
  report.read.files += read.files;
  report.read.skipped_files += read.skipped_files;
  report.read.empty_rows += read.empty_rows;
  report.read.replaced += read.replaced;
  for (const auto& [file, words] : reversal) {
    if (words < 2) continue;
    report.reversed_files.push_back(file);
    warn(
        "{} seems to be reversed, as some PDF extractors leave Arabic: its words start with ة. "
        "It is used as it is; extract it again with another tool, or leave it out.",
        file == "-" ? "standard input" : file);
  }
}

void warn_of_doubts(const PrepareSettings& settings, const PrepareReport& report) {
  if (report.overlap.documents + report.overlap.lines > 0) {
    warn("the training text overlaps --val (documents: {}, long lines: {}). {}",
         report.overlap.documents, report.overlap.lines,
         settings.keep_duplicates ? "They are kept, so validation will flatter the model."
                                  : "They are left out of training.");
  }
  if (settings.keep_duplicates && settings.val_paths.empty() &&
      report.repeats.documents + report.repeats.lines > 0) {
    warn("repeated text is kept, so some of the validation text may be in training too.");
  }
  if (report.arabic_share() < 0.5) {
    warn(
        "only {:.0f}% of the letters are Arabic. If that is a surprise, check --encoding and "
        "--field.",
        100 * report.arabic_share());
  }
}

}  // namespace

void clean_text(const PrepareSettings& settings, Spool& train, Spool& val, PrepareReport& report,
                const std::function<void(double)>& progress) {
  Repeats repeats(settings.reading, report);
  bool opening = false;  // Outlives a document's first part, which may be dropped.
  const auto keep = [&](std::string text, Spool& spool) {
    if (is_blank(text)) return;
    report.documents += opening ? 1 : 0;
    spool.append({std::move(text), std::exchange(opening, false)});
  };
  if (!settings.val_paths.empty()) {
    const auto unshown = [&](double /*share*/) { progress(0); };
    examine_all(settings.val_paths, settings, report, unshown, [&](Examined& item) {
      repeats.add_validation(item);
      opening |= item.part.opens_document;
      keep(std::move(item.part.text), val);
    });
    if (val.text_bytes() == 0) {
      throw UserError("nothing is left of {} once it is normalised. Give --val other text.",
                      settings.val_paths.front());
    }
  }
  examine_all(settings.paths, settings, report, progress, [&](Examined& item) {
    opening |= item.part.opens_document;
    std::string text = repeats.new_text(item);
    if (settings.keep_duplicates) text = std::move(item.part.text);
    keep(std::move(text), train);
  });
  report.repeats_kept = settings.keep_duplicates;
  warn_of_doubts(settings, report);
}

std::vector<std::string> preview_text(const PrepareSettings& settings, size_t count) {
  constexpr size_t kLeastBytes = 1 << 20;  // So that the warnings have something to go on.
  PrepareReport unused;
  Repeats repeats(settings.reading, unused);
  std::vector<std::string> documents;
  size_t bytes = 0;
  bool opening = false;
  read_parts(settings.paths, settings.reading, [&](const Part& part, const fs::path&, double) {
    bytes += part.text.size();
    if (documents.size() > count && bytes > kLeastBytes) throw EnoughText();
    Examined item{.part = {normalize(part.text, settings.normalizer()), part.opens_document}};
    compute_keys(item);
    opening |= part.opens_document;
    const std::string text = settings.keep_duplicates ? item.part.text : repeats.new_text(item);
    if (is_blank(text)) return;
    if (std::exchange(opening, false)) documents.emplace_back();
    documents.back() += text;
  });
  documents.resize(std::min(documents.size(), count));
  return documents;
}

}  // namespace intibah
