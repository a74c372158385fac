#include "data/corpus.h"

#include <absl/strings/strip.h>
#include <unicode/uchar.h>
#include <unistd.h>

#include "base/terminal.h"
#include "base/utf8.h"

namespace intibah {
namespace {

constexpr UChar32 kTehMarbuta = U'ة';
constexpr int64_t kLeastTextBytes = 100;

// A part, with all that can be learnt from it alone, and so on any thread.
struct Examined {
  Part part;
  int64_t* reversal_of_file = nullptr;
  bool is_validation = false;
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

// Text that is cut from a part at `begin` opens a document, without the space before its sentence.
std::string cut_at(size_t begin, std::string_view text) {
  return std::string(begin > 0 ? absl::StripPrefix(text, " ") : text);
}

void warn_of_repeats(const PrepareReport& report, bool validation_is_given) {
  if (validation_is_given && report.overlap.documents + report.overlap.lines > 0) {
    warn("the training text overlaps the validation text (documents: {}, long lines: {}). {}",
         report.overlap.documents, report.overlap.lines,
         report.repeats_kept ? "They are kept, so validation will flatter the model."
                             : "They are left out of training.");
  }
  if (report.repeats_kept && !validation_is_given &&
      report.repeats.documents + report.repeats.lines > 0)
    warn("repeated text is kept, so some of the validation text may be in training too.");
}

}  // namespace

Corpus::Corpus(const PrepareSettings& settings, const fs::path& folder, PrepareReport& report,
               OnProgress progress)
    : settings_(settings), report_(report), progress_(std::move(progress)) {
  if (settings.strip_diacritics && !settings.normalizer().strip_diacritics) {
    throw UsageError(
        "the given tokenizer keeps diacritics, and a model's normaliser cannot change. "
        "Leave out --strip-diacritics, or train a new tokenizer.");
  }
  if (std::ranges::count(settings.paths, "-") + std::ranges::count(settings.val_paths, "-") > 1) {
    throw UsageError("standard input can be read only once. Give - once, and files for the rest.");
  }
  std::string name = folder / ".intibah-XXXXXX";
  close(mkstemp(name.data()));
  store_.open(name, std::ios::in | std::ios::out | std::ios::binary);
  if (!store_) fail("write in", folder);
  fs::remove(name);

  if (!settings.val_paths.empty()) read(settings.val_paths, /*is_validation=*/true);
  if (!settings.val_paths.empty() && validation_.empty()) {
    throw UserError("nothing is left of {} once it is normalised. Give --val other text.",
                    settings.val_paths[0]);
  }
  read(settings.paths, /*is_validation=*/false);
  if (!store_.flush()) fail("write", "the cleaned text");
  training_bytes_ = bytes_;
  validation_is_given_ = !validation_.empty();
  if (validation_.empty() && bytes_ >= kLeastTextBytes) {
    held_out_ = choose_validation(
        bytes_, std::bind_front(&Corpus::for_each_stored_part, this, "Splitting"));
    for (const HeldOut& passage : held_out_)
      validation_.push_back({cut_at(passage.begin, passage.text)});
  }
  report.repeats_kept = settings.keep_duplicates;
  if (!settings.keep_duplicates && !validation_.empty()) find_leaks();
  warn_of_repeats(report, validation_is_given_);
}

void Corpus::check_size() const {
  if (training_bytes_ >= kLeastTextBytes) return;
  throw UserError(
      "only {} bytes of training text are left after cleaning, and at least {} are needed. {}",
      training_bytes_, kLeastTextBytes,
      report_.overlap.documents + report_.overlap.lines == 0 ? "Add more text."
      : !validation_is_given_ ? "It repeats itself: add other text, or pass --keep-duplicates."
                              : "Give --val other text than the training text.");
}

void Corpus::read(const Strings& paths, bool is_validation) {
  const auto examine = [&](Examined& item, int64_t /*thread*/) {
    item.part.text = normalize(item.part.text, settings_.normalizer(), &item.normalized);
    item.keys = TextKeys(item.part.text);
    count_letters(item);
  };
  bool opening = false;  // It outlives a document's first part, which may be dropped.
  ParallelQueue<Examined> queue(settings_.threads, examine, [&](Examined& item) {
    tally(item, report_);
    *item.reversal_of_file += item.reversal;
    if (item.is_validation) repeats_.add_validation(item.keys);
    std::string text = item.is_validation ? "" : repeats_.new_text(item.part, item.keys, report_);
    if (item.is_validation || settings_.keep_duplicates) text = std::move(item.part.text);
    opening |= item.part.opens_document;
    if (is_blank(text)) return;
    report_.documents += opening ? 1 : 0;
    Part part{std::move(text), std::exchange(opening, false)};
    item.is_validation ? validation_.push_back(std::move(part)) : store(part);
  });
  std::map<std::string, int64_t> reversal;  // By file.
  const auto add = [&](Part part, const Origin& origin, double share) {
    const size_t bytes = part.text.size();
    queue.add({std::move(part), &reversal[origin.file],
               is_validation || origin.split == Split::validation},
              bytes);
    progress_("Reading", is_validation ? 0 : share);
  };
  ReadSettings reading = settings_.reading;
  if (!is_validation) reading.splits.insert(Split::train);
  if (settings_.val_paths.empty()) reading.splits.insert(Split::validation);
  read_parts(paths, reading, report_.read, add);
  queue.flush();
  for (const auto& [file, words] : reversal) {
    if (words < 2) continue;
    report_.reversed_files.push_back(file);
    warn(
        "{} seems to be reversed, as some PDF extractors leave Arabic: its words start with ة. "
        "It is used as it is; extract it again with another tool, or leave it out.",
        file == "-" ? "standard input" : file);
  }
}

void Corpus::find_leaks() {
  struct Item {
    std::string text;
    bool suspect = false;
  };
  leaks_ = LeakFinder(validation_);
  ParallelQueue<Item> queue(
      settings_.threads,
      [&](Item& item, int64_t /*thread*/) { item.suspect = leaks_.count(item.text); },
      [&](const Item& item) { suspects_.push_back(item.suspect); });
  for_each_part_not_held_out("Comparing",
                             [&](const Part& part) { queue.add({part.text}, part.text.size()); });
  queue.flush();

  // A few refrains are learnt and not scored. If they are most of the validation text, then the
  // corpus holds many copies of itself.
  const auto is_refrain = [&](const Part& part) { return leaks_.is_refrain(part.text); };
  int64_t surplus = 0;
  for (const Part& part : validation_)
    surplus += (is_refrain(part) ? 1 : -1) * std::ssize(part.text);
  for (const Part& part : validation_) {
    if (surplus > 0 && is_refrain(part)) leaks_.treat_as_leak(part.text);
  }
  if (!validation_is_given_) std::erase_if(validation_, is_refrain);

  int64_t kept = 0;
  size_t number = 0;
  for_each_part_not_held_out("Comparing", [&](const Part& part) {
    const std::string text = suspects_[number++] ? leaks_.without_leaks(part.text) : part.text;
    kept += std::ssize(text);
    if (text.size() == part.text.size()) return;
    report_.overlap_bytes += std::ssize(part.text) - std::ssize(text);
    report_.overlap.documents += text.empty() ? 1 : 0;
    if (!text.empty())
      report_.overlap.lines += std::max<int64_t>(
          1, std::ranges::count(part.text, '\n') - std::ranges::count(text, '\n'));
  });
  if (report_.overlap_bytes > 0) training_bytes_ = kept;
}

// A part is stored as twice its size, plus one if it opens a document, and then its text.
void Corpus::store(const Part& part) {
  const uint64_t header = part.text.size() * 2 + (part.opens_document ? 1 : 0);
  store_.write(reinterpret_cast<const char*>(&header), sizeof header) << part.text;
  if (!store_) fail("write", "the cleaned text");
  bytes_ += std::ssize(part.text);
}

void Corpus::for_each_stored_part(std::string_view stage, const VisitPart& visit) {
  store_.seekg(0);
  for (int64_t done = 0; done < bytes_;) {
    uint64_t header = 0;
    store_.read(reinterpret_cast<char*>(&header), sizeof header);
    Part part{std::string(header / 2, '\0'), header % 2 == 1};
    if (!store_.read(part.text.data(), std::ssize(part.text))) fail("read", "the cleaned text");
    done += std::ssize(part.text);
    visit(std::move(part));
    progress_(stage, static_cast<double>(done) / bytes_);
  }
}

// What follows a passage that is held out opens a new document.
void Corpus::for_each_part_not_held_out(std::string_view stage, const VisitPart& visit) {
  auto next = held_out_.begin();
  int64_t number = 0;
  bool opening = false;
  for_each_stored_part(stage, [&](const Part& part) {
    size_t done = 0;
    opening |= part.opens_document;
    const auto visit_until = [&](size_t end) {
      std::string text = cut_at(done, std::string_view(part.text).substr(done, end - done));
      if (!text.empty()) visit({std::move(text), std::exchange(opening, false)});
    };
    for (; next != held_out_.end() && next->part == number; ++next) {
      visit_until(next->begin);
      done = next->begin + next->text.size();
      opening = true;
    }
    visit_until(part.text.size());
    ++number;
  });
}

void Corpus::for_each_training_part(std::string_view stage, const VisitPart& visit) {
  size_t number = 0;
  bool opening = false;
  for_each_part_not_held_out(stage, [&](Part part) {
    if (!suspects_.empty() && suspects_[number++]) part.text = leaks_.without_leaks(part.text);
    opening |= part.opens_document;
    if (!part.text.empty()) visit({std::move(part.text), std::exchange(opening, false)});
  });
}

}  // namespace intibah
