#pragma once

#include <span>
#include <string>
#include <vector>

#include "tokenizer/tokenizer.h"

// How tokens are shown. Arabic letters change shape with their neighbours, so a piece that is cut
// from its word needs help to look as it did there.
namespace intibah {

inline constexpr std::string_view kJoiner = "\u200D";

struct ShownToken {
  // The characters whose first byte is in this token. In a row, these spell the text, with any
  // space that the tokenizer puts before a line.
  std::string text;
  // What stands for the token alone: never blank, free of control characters, with U+200D on each
  // side where it joined a neighbour, and a carrier under a leading mark. For display only.
  std::string label;
  bool control = false;  // It stands for no text, as the start token does.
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

// A token of any tokenizer: code points [begin, end) of a text. An empty span is a control token.
struct TokenSpan {
  std::string name;
  size_t begin, end;
};

// The spans are in the text's order, and may share a character. Text between two of them goes to
// the second, but for marks, which stay with their letter.
ShownText show_spans(std::string_view text, std::span<const TokenSpan> spans);
ShownText show_pieces(std::span<const Piece> pieces);
// A later <s> ends the text, and is shown as <end>.
ShownText show_tokens(std::span<const TokenId> ids, const Tokenizer& tokenizer);

// The label that `next` would have after `before`, with an ellipsis if it goes on with that word.
std::string label_after(std::span<const TokenId> before, TokenId next, const Tokenizer& tokenizer);

// A token's label for a list, in which only a sign, ▁, can show that it begins with a space.
inline std::string label_with_space(const ShownToken& token) {
  return token.text.size() > 1 && token.text[0] == ' ' ? "▁" + token.label : token.label;
}

// Whether a word ends before this piece: it is <s>, or begins with a space or punctuation.
bool is_word_boundary(const Piece& piece);

// Unicode's joining types.
bool joins_next(int32_t character);
bool joins_previous(int32_t character);
bool is_transparent(int32_t character);  // A stroke passes under it, as under a vowel mark.

}  // namespace intibah
