#include <absl/container/flat_hash_map.h>
#include <absl/strings/strip.h>

#include "base/utf8.h"
#include "tokenizer/tokenizer.h"

namespace intibah {
namespace {

std::vector<std::string> features_of(const Piece& piece) {
  if (piece.type != PieceType::normal) return {};
  const std::string& text = piece.text;
  std::vector<size_t> starts{0};  // Of each character, and then the text's end.
  for (size_t at = 0; at < text.size(); starts.push_back(at)) next_character(text, at);
  const size_t length = starts.size() - 1;

  std::vector<std::string> features;
  for (size_t n = 1; n <= std::min<size_t>(4, length); ++n)
    features.push_back("opens " + text.substr(0, starts[n]));
  for (size_t n = 1; n <= std::min<size_t>(3, length); ++n)
    features.push_back("ends " + text.substr(starts[length - n]));
  std::string_view stem = text;
  for (const char* prefix : {" ", "و", "ال"}) absl::ConsumePrefix(&stem, prefix);
  features.push_back("stem " + std::string(stem));
  return features;
}

}  // namespace

std::vector<std::vector<int32_t>> spelling_features(const Tokenizer& tokenizer) {
  std::vector<std::vector<std::string>> features;
  absl::flat_hash_map<std::string, int32_t> counts, numbers;
  for (TokenId id = 0; id < tokenizer.vocab_size(); ++id) {
    for (const std::string& feature : features.emplace_back(features_of(tokenizer.piece(id))))
      ++counts[feature];
  }
  std::vector<std::vector<int32_t>> shared(features.size());
  for (size_t id = 0; id < features.size(); ++id) {
    for (const std::string& feature : features[id]) {
      // What only one piece has, that piece's own vector can learn.
      if (counts[feature] > 1)
        shared[id].push_back(numbers.try_emplace(feature, numbers.size()).first->second);
    }
  }
  return shared;
}

}  // namespace intibah
