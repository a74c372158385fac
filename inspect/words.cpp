#include "inspect/words.h"

#include <absl/strings/strip.h>

#include "inspect/labels.h"
#include "model/score.h"

namespace intibah {

WordCounts::WordCounts(Tokenizer tokenizer) : tokenizer_(std::move(tokenizer)) {
  for (TokenId id = 0; id < tokenizer_.vocab_size(); ++id) {
    Piece piece = tokenizer_.piece(id);
    ends_word_.push_back(is_word_boundary(piece));
    piece.text = std::string(absl::StripPrefix(piece.text, " "));
    letters_.push_back(is_word_boundary(piece) ? "" : piece.text);
  }
}

void WordCounts::for_each_word_in(std::span<const TokenId> ids, const auto& visit) const {
  std::string word;
  for (const TokenId id : ids) {
    if (ends_word_[id] && !word.empty()) {
      visit(word);
      word.clear();
    }
    word += letters_[id];
  }
  if (!word.empty()) visit(word);
}

void WordCounts::add(const TokenFile& tokens) {
  constexpr int64_t kMostTokens = 20'000'000, kStretch = 1'000'000;
  if (tokens.header().tokenizer_fingerprint != tokenizer_.fingerprint())
    throw UserError("the run's text is from another tokenizer than its model. Prepare it again.");
  for (const Window& window : spread_windows(tokens.size(), kStretch, kMostTokens + kStretch)) {
    TokenIds ids(window.length);
    for (int64_t i = 0; i < window.length; ++i) ids[i] = tokens[window.start + 1 + i];
    for_each_word_in(ids, [&](const std::string& word) {
      ++counts_[word];
      ++total_;
    });
  }
}

std::vector<std::pair<std::string, int64_t>> WordCounts::counts_in(std::string_view text) const {
  std::vector<std::pair<std::string, int64_t>> words;
  for_each_word_in(tokenizer_.encode(text, make_word_cache(1)), [&](const std::string& word) {
    words.emplace_back(word, counts_.contains(word) ? counts_.at(word) : 0);
  });
  return words;
}

Strings WordCounts::hardly_known(std::string_view text) const {
  Strings rare;
  for (const auto& [word, count] : counts_in(text)) {
    if (count < kKnownAfter && std::ranges::count(rare, word) == 0) rare.push_back(word);
  }
  return rare;
}

double WordCounts::unigram_surprisal(std::string_view text) const {
  const auto words = counts_in(text);
  if (words.empty()) return NAN;
  // Each count starts at one, so that a word that never came is not impossible.
  const double all = total_ + std::ssize(counts_) + 1;
  double bits = 0;
  for (const auto& [word, count] : words) bits -= std::log2((count + 1) / all);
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
