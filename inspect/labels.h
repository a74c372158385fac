#pragma once

#include <span>
#include <string>
#include <vector>

#include "tokenizer/tokenizer.h"

// How tokens are shown. Arabic letters change shape with their neighbours, so a piece that is cut
// from its word needs help to look as it did there.
namespace intibah {

struct ShownToken {
  // The characters whose first byte is in this token. In a row, these spell the decoded text.
  std::string text;
  // What stands for the token alone: never blank, free of control characters, with U+200D on each
  // side where it joined a neighbour, and a carrier under a leading mark. For display only.
  std::string label;
};

// Tokens [begin, end). Punctuation, a line break and the start token are words of their own.
struct Word {
  size_t begin = 0;
  size_t end = 0;
  std::string label;
};

struct ShownText {
  std::vector<ShownToken> tokens;
  std::vector<Word> words;  // Every token is in exactly one.
};

ShownText show_pieces(std::span<const Piece> pieces);
ShownText show_tokens(std::span<const TokenId> ids, const Tokenizer& tokenizer);

}  // namespace intibah
