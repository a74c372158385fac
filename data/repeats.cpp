#include "data/repeats.h"

#include <absl/strings/str_split.h>
#include <unicode/uchar.h>

#include <atomic>

#include "base/hash.h"
#include "base/terminal.h"
#include "base/utf8.h"

namespace intibah {
namespace {

// In characters that count for comparing: about 10 words, and 24.
constexpr int64_t kLongLine = 40, kLongDocument = 100;
// Cutting lines must leave a page of kLeastLeft. If it would not, the document is a copy, if those
// lines come to kLongCopy, and otherwise a short record made from a template, which stays whole.
constexpr int64_t kLeastLeft = 200, kLongCopy = 500;
constexpr size_t kRefrainLines = 16;      // A line that comes again within so many long ones stays.
constexpr size_t kMostKeys = 14'000'000;  // They fill a hash table of 150 MB.

// A leak is a run of 24 words, in which no phrase of 12 is in the training text over 4 times.
constexpr size_t kPhraseWords = 12, kLeakPhrases = 24 - kPhraseWords + 1;
constexpr int64_t kMostCopies = 4;

// What stands for a character when texts are compared, or 0 to ignore it.
int32_t comparable(int32_t character) {
  switch (character) {
    case U'أ':
    case U'إ':
    case U'آ':
    case U'ٱ':
      return U'ا';
    case U'ى':
    case U'\u06CC':  // Persian keyboards have their own yeh and kaf.
      return U'ي';
    case U'\u06A9':
      return U'ك';
    case U'ة':
      return U'ه';
    case U'ـ':
      return 0;
    default:
      // Most characters are plain letters, which ICU need not be asked about.
      if (character >= 0x0621 && character <= 0x064A) return character;
      return is_diacritic(character) || u_isUWhiteSpace(character) ? 0 : character;
  }
}

// Calls visit(key, begin, end) with the bytes of each run of kPhraseWords words.
void for_each_phrase(std::string_view text, const auto& visit) {
  struct Word {
    uint64_t key;
    size_t begin;
  };
  std::array<Word, kPhraseWords> recent{};
  size_t words = 0;
  uint64_t word = 0, phrase = 0;
  for (size_t at = 0, next = 0, begin = 0; at <= text.size(); at = std::max(next, at + 1)) {
    const UChar32 character = at < text.size() ? next_character(text, next) : ' ';
    const bool plain = character >= 0x0621 && character <= 0x064A;  // ICU need not be asked.
    if (character == U'ـ' || (!plain && character != ' ' && is_diacritic(character))) continue;
    if (plain || (character != ' ' && u_isalnum(character))) {
      if (word == 0) begin = at;
      word = word * 0x9E3779B97F4A7C15 + comparable(character);
    } else if (word != 0) {
      word = mix(0, word);
      // A rolling hash: each word is rotated by its distance from the end.
      Word& oldest = recent[words++ % kPhraseWords];
      phrase = std::rotl(phrase, 1) ^ std::rotl(oldest.key, kPhraseWords) ^ word;
      oldest = {word, begin};
      word = 0;
      if (words >= kPhraseWords) visit(phrase, recent[words % kPhraseWords].begin, at);
    }
  }
}

// A document that is too short for Repeats or for a run of phrases is compared whole.
uint64_t short_document_key(std::string_view text) {
  return text.size() < 1000 ? TextKeys(text).whole : 0;
}

}  // namespace

std::string_view first_sentence(std::string_view text, size_t limit) {
  for (size_t end = 1; end < std::min(text.size(), limit); ++end) {
    const std::string_view start = text.substr(0, end);
    if (start.ends_with('\n')) return start;
    if (text[end] == ' ' && (start.ends_with('.') || start.ends_with('!') || start.ends_with("؟")))
      return start;
  }
  return first_passage(text, limit);
}

TextKeys::TextKeys(std::string_view text) {
  for (size_t at = 0; at < text.size();) {
    // Seeded apart from `whole`, so that a document of one line doesn't repeat itself.
    Line line{.begin = at, .key = 1};
    const int64_t before = characters;
    for (UChar32 character = 0; character != '\n' && at < text.size();) {
      character = next_character(text, at);
      if (const UChar32 counted = comparable(character)) {
        line.key = mix(line.key, counted);
        whole = mix(whole, counted);
        ++characters;
      }
    }
    line.end = at;
    line.characters = characters - before;
    if (line.characters >= kLongLine) long_lines.push_back(line);
  }
}

void Repeats::add_validation(const TextKeys& keys) {
  validation_[keys.whole] = 0;
  for (const TextKeys::Line& line : keys.long_lines) {
    const bool is_new = validation_.try_emplace(line.key, 0).second;
    if (!is_new) validation_[line.key] = kMostCopies;
  }
}

Repeats::Seen Repeats::see(uint64_t key) {
  // A line that validation has twice, or training many times, is boilerplate or a template.
  if (const auto found = validation_.find(key); found != validation_.end()) {
    ++found->second;
    return found->second <= kMostCopies ? Seen::in_validation : Seen::in_training;
  }
  if (training_.contains(key)) return Seen::in_training;
  if (training_.size() == kMostKeys) return Seen::never;
  training_.insert(key);
  if (training_.size() == kMostKeys) {
    note("Repeats are found only of the first {} million documents and long lines.",
         kMostKeys / 1'000'000);
  }
  return Seen::never;
}

// For each long line, where it came before, or `never` if it is to stay.
std::vector<Repeats::Seen> Repeats::lines_to_cut(const TextKeys& keys) {
  const std::vector<TextKeys::Line>& lines = keys.long_lines;
  std::vector<Seen> seen;
  int64_t repeated = 0;
  for (size_t n = 0; n < lines.size(); ++n) {
    bool is_refrain = false;
    for (size_t earlier = n - std::min(n, kRefrainLines); earlier < n; ++earlier)
      is_refrain |= lines[earlier].key == lines[n].key && seen[earlier] == Seen::never;
    seen.push_back(is_refrain ? Seen::never : see(lines[n].key));
    if (seen[n] != Seen::never) repeated += lines[n].characters;
  }
  const int64_t left = keys.characters - repeated;
  const bool is_record = !may_cut_lines_ || (left < kLeastLeft && repeated < kLongCopy);
  if (left > 0 && is_record) std::ranges::replace(seen, Seen::in_training, Seen::never);
  return seen;
}

std::string Repeats::new_text(const Part& part, const TextKeys& keys, PrepareReport& report) {
  const auto counts_of = [&](Seen seen) -> RepeatCounts& {
    return seen == Seen::in_validation ? report.overlap : report.repeats;
  };
  if (keys.characters >= kLongDocument) {
    const Seen seen = see(keys.whole);
    dropped_ = seen != Seen::never;
    if (dropped_ && part.opens_document) ++counts_of(seen).documents;
  } else if (part.opens_document) {
    dropped_ = false;  // Otherwise this is the short end of a long document, and shares its fate.
  }
  if (dropped_) return "";

  const std::vector<Seen> seen = lines_to_cut(keys);
  std::string kept;
  size_t done = 0;
  int64_t left = keys.characters;
  std::vector<Seen> cut;
  for (size_t n = 0; n < seen.size(); ++n) {
    if (seen[n] == Seen::never) continue;
    const TextKeys::Line& line = keys.long_lines[n];
    kept.append(part.text, done, line.begin - done);
    done = line.end;
    left -= line.characters;
    cut.push_back(seen[n]);
  }
  const bool is_copy = left == 0 || (left < kLeastLeft && keys.characters - left >= kLongCopy);
  // A row of several fields goes whole, if one of them is in the validation text.
  if (!cut.empty() && part.opens_document && (is_copy || !may_cut_lines_)) {
    ++counts_of(cut[0]).documents;
    return "";
  }
  for (const Seen where : cut) ++counts_of(where).lines;
  kept.append(part.text, done);
  if (kept.ends_with('\n') && !part.text.ends_with('\n')) kept.pop_back();
  return kept;
}

LeakFinder::LeakFinder(const std::vector<Part>& validation) {
  for (const Part& part : validation) {
    if (const uint64_t key = short_document_key(part.text)) counts_[key] = 0;
    for_each_phrase(part.text, [&](uint64_t key, size_t, size_t) { counts_[key] = 0; });
  }
}

void LeakFinder::add_lines(const std::vector<Part>& parts, int64_t least, int64_t most_copies) {
  for (const Part& part : parts) {
    for (const std::string_view line : absl::StrSplit(part.text, '\n')) {
      const TextKeys keys(line);
      if (keys.characters >= least) lines_[keys.whole] = {most_copies};
    }
  }
}

bool LeakFinder::count(std::string_view text) {
  bool has_line = false;
  for (const std::string_view line : absl::StrSplit(lines_.empty() ? "" : text, '\n')) {
    const auto found = lines_.find(TextKeys(line).whole);
    if (found == lines_.end()) continue;
    ++std::atomic_ref(found->second.copies);
    has_line = true;
  }
  const auto add = [&](uint64_t key) {
    const auto found = counts_.find(key);
    if (found == counts_.end()) return false;
    ++std::atomic_ref(found->second);
    return true;
  };
  size_t shared = 0;
  for_each_phrase(text, [&](uint64_t key, size_t, size_t) {
    if (add(key)) ++shared;
  });
  return add(short_document_key(text)) || shared >= kLeakPhrases || has_line;
}

bool LeakFinder::is_rare(uint64_t key) const {
  const auto found = counts_.find(key);
  return found != counts_.end() && found->second <= kMostCopies;
}

bool LeakFinder::is_refrain(std::string_view text) const {
  return counts_.contains(short_document_key(text)) && !is_rare(short_document_key(text));
}

void LeakFinder::treat_as_leak(std::string_view refrain) {
  counts_[short_document_key(refrain)] = 1;
}

double LeakFinder::share_found() const {
  const auto is_found = [&](const auto& entry) { return entry.second > 0 && is_rare(entry.first); };
  return std::ranges::count_if(counts_, is_found) / std::max<double>(1, counts_.size());
}

std::string LeakFinder::without_leaks(std::string_view text) const {
  if (is_rare(short_document_key(text))) return "";
  std::vector<bool> leaked(text.size());
  size_t run = 0, unmarked = 0;  // The rare phrases in a row, and the first byte not yet marked.
  for_each_phrase(text, [&](uint64_t key, size_t begin, size_t end) {
    run = is_rare(key) ? run + 1 : 0;
    if (run == 1) unmarked = begin;
    for (; run >= kLeakPhrases && unmarked < end; ++unmarked) leaked[unmarked] = true;
  });
  for (const std::string_view line : absl::StrSplit(lines_.empty() ? "" : text, '\n')) {
    const auto found = lines_.find(TextKeys(line).whole);
    if (found == lines_.end() || found->second.copies > found->second.most_copies) continue;
    std::fill_n(leaked.begin() + (line.data() - text.data()), line.size(), true);
  }
  std::string kept;
  for (auto marks = leaked.begin(); !text.empty();) {
    const std::string_view sentence = first_sentence(text);
    const auto begin = marks;
    marks += std::ssize(sentence);
    if (std::find(begin, marks, true) == marks) {
      kept += sentence;
    } else if (sentence.ends_with('\n') && !kept.empty() && !kept.ends_with('\n')) {
      kept += '\n';
    }
    text.remove_prefix(sentence.size());
  }
  return kept;
}

}  // namespace intibah
