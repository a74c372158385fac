#include "data/overlap.h"

#include <unicode/uchar.h>

#include <array>

#include "base/hash.h"
#include "data/lines.h"
#include "tokenizer/normalize.h"
#include "tokenizer/utf8.h"

namespace intibah {
namespace {

// Shorter runs, such as a blessing or a formula of transmission, repeat by nature.
constexpr size_t kPassageWords = 12;

// Calls visit(key, begin, end) for each run of that many words, which lies in bytes [begin, end).
void for_each_passage(std::string_view text, const auto& visit) {
  struct Word {
    uint64_t key;
    size_t begin;
  };
  std::array<Word, kPassageWords> recent{};
  size_t words = 0;
  uint64_t word = 0, passage = 0;
  for (size_t at = 0, next = 0, begin = 0; at <= text.size(); at = std::max(next, at + 1)) {
    const UChar32 character = at < text.size() ? next_character(text, next) : ' ';
    const bool plain = character >= 0x0621 && character <= 0x064A;  // ICU need not be asked.
    if (character == U'ـ' || (!plain && character != ' ' && is_diacritic(character))) continue;
    if (plain || (character != ' ' && u_isalnum(character))) {
      if (word == 0) begin = at;
      word = word * 0x9E3779B97F4A7C15 + fold(character);
    } else if (word != 0) {
      word = mix(0, word);
      // Each word is turned by its distance from the end, so the oldest can be taken out again.
      Word& oldest = recent[words++ % kPassageWords];
      passage = std::rotl(passage, 1) ^ std::rotl(oldest.key, kPassageWords) ^ word;
      oldest = {std::exchange(word, 0), begin};
      if (words >= kPassageWords) visit(passage, recent[words % kPassageWords].begin, at);
    }
  }
}

}  // namespace

int32_t fold(int32_t character) {
  switch (character) {
    case U'أ':
    case U'إ':
    case U'آ':
    case U'ٱ':
      return U'ا';
    case U'ى':
      return U'ي';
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

void Overlap::add_validation(std::string_view text) {
  for_each_passage(text, [&](uint64_t key, size_t, size_t) { passages_.insert(key); });
}

int64_t Overlap::remove_from(std::string& text) const {
  std::string kept;
  size_t done = 0, counted = 0;
  int64_t lines = 0;
  for_each_passage(text, [&](uint64_t key, size_t begin, size_t end) {
    if (!passages_.contains(key) || end <= done) return;
    if (begin >= done) {
      // A line break stands where the passage was, so that no false sentence is made.
      kept.append(text, done, begin - done);
      if (!kept.empty() && !kept.ends_with('\n')) kept += '\n';
      counted = begin;
      ++lines;
    }
    lines += std::count(text.begin() + std::exchange(counted, end), text.begin() + end, '\n');
    // Its last word's punctuation goes with it.
    const size_t space = std::string_view(text).substr(end, 16).find_first_of(" \n");
    done = space != std::string::npos ? end + space + 1
           : text.size() - end < 16   ? text.size()
                                      : end;
  });
  if (lines == 0) return 0;
  kept.append(text, done);
  text = is_blank(kept) ? "" : std::move(kept);
  return lines;
}

}  // namespace intibah
