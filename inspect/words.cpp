#include "inspect/words.h"

#include <unicode/uchar.h>

#include "base/utf8.h"
#include "model/score.h"

namespace intibah {
namespace {

Strings words_in(std::string_view text) {
  constexpr uint32_t kInWord = U_GC_L_MASK | U_GC_N_MASK | U_GC_M_MASK;
  Strings words(1);
  for (size_t at = 0; at < text.size();) {
    const size_t begin = at;
    const UChar32 character = next_character(text, at);
    if (character >= 0 && (U_GET_GC_MASK(character) & kInWord) != 0) {
      words.back() += text.substr(begin, at - begin);
    } else if (!words.back().empty()) {
      words.emplace_back();
    }
  }
  if (words.back().empty()) words.pop_back();
  return words;
}

}  // namespace

void WordCounts::add(const TokenFile& tokens, const Tokenizer& tokenizer) {
  constexpr int64_t kMostTokens = 20'000'000, kStretch = 1'000'000;
  if (tokens.header().tokenizer_fingerprint != tokenizer.fingerprint())
    throw UserError("the run's text is from another tokenizer than its model. Prepare it again.");
  // What spaces separate is counted first, so that each spelling is cut into words only once.
  absl::flat_hash_map<std::string, int64_t> spellings;
  for (const Window& window : spread_windows(tokens.size(), kStretch, kMostTokens + kStretch)) {
    std::string spelling;
    for (int64_t i = 1; i <= window.length; ++i) {
      const std::string& text = tokenizer.piece(tokens[window.start + i]).text;
      if (text.empty() || text[0] == ' ') {
        ++spellings[spelling];
        spelling.clear();
      }
      spelling += text;
    }
    ++spellings[spelling];
  }
  for (const auto& [spelling, count] : spellings) {
    for (const std::string& word : words_in(spelling)) {
      counts_[word] += count;
      total_ += count;
    }
  }
}

Strings WordCounts::hardly_known(std::string_view text) const {
  Strings rare;
  for (const std::string& word : words_in(text)) {
    if (count_of(word) < kKnownAfter && std::ranges::count(rare, word) == 0) rare.push_back(word);
  }
  return rare;
}

double WordCounts::unigram_surprisal(std::string_view text) const {
  const Strings words = words_in(text);
  if (words.empty()) return NAN;
  // Each count starts at one, so that a word that never came is not impossible.
  const double all = total_ + std::ssize(counts_) + 1;
  double bits = 0;
  for (const std::string& word : words) bits -= std::log2((count_of(word) + 1) / all);
  return bits;
}

Strings WordCounts::known_words() const {
  std::vector<std::pair<int64_t, std::string>> ranked;
  for (const auto& [word, count] : counts_) {
    if (count >= kKnownAfter) ranked.emplace_back(-count, word);
  }
  std::ranges::sort(ranked);
  Strings words;
  for (const auto& [rank, word] : ranked) words.push_back(word);
  return words;
}

}  // namespace intibah
