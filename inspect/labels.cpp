#include "inspect/labels.h"

#include <unicode/uchar.h>

#include <algorithm>
#include <format>

#include "tokenizer/utf8.h"

namespace intibah {
namespace {

constexpr std::string_view kJoiner = "\u200D";
constexpr std::string_view kTatweel = "\u0640";
constexpr std::string_view kDottedCircle = "\u25CC";

// A character, or something that takes the place of one: a control token, or stray bytes.
struct Character {
  UChar32 code;  // Negative for those two.
  std::string text;
  std::string name;  // Shown instead of the text, if there is one.
  size_t first_token, last_token;
};
using Characters = std::span<const Character>;

bool is_in(UChar32 code, uint32_t categories) {
  return code >= 0 && (U_GET_GC_MASK(code) & categories) != 0;
}

std::string code_point(UChar32 code) { return std::format("U+{:04X}", code); }

// Left as they are, these would break a line, drive a terminal or spoil an SVG file.
std::string name_if_unprintable(UChar32 code) {
  if (code == '\n') return "↵";
  if (code == '\t') return "⇥";
  const bool unprintable = is_in(code, U_GC_CC_MASK | U_GC_ZL_MASK | U_GC_ZP_MASK) ||
                           U_IS_UNICODE_NONCHAR(code) ||
                           u_hasBinaryProperty(code, UCHAR_BIDI_CONTROL);
  return unprintable ? code_point(code) : "";
}

std::vector<Character> split_characters(std::span<const Piece> pieces) {
  std::string bytes;
  std::vector<size_t> token_of_byte;
  for (size_t token = 0; token < pieces.size(); ++token) {
    // A token with no text takes one byte that is never UTF-8, so that it has a place too.
    bytes += pieces[token].text.empty() ? "\xFF" : pieces[token].text;
    token_of_byte.resize(bytes.size(), token);
  }
  std::vector<Character> characters;
  for (size_t at = 0; at < bytes.size();) {
    const size_t begin = at, token = token_of_byte[at];
    const UChar32 code = next_character(bytes, at);
    if (code >= 0) {
      characters.push_back({code, bytes.substr(begin, at - begin), name_if_unprintable(code), token,
                            token_of_byte[at - 1]});
    } else if (pieces[token].text.empty()) {
      characters.push_back({code, "", pieces[token].name, token, token});
    } else {
      for (size_t byte = begin; byte < at; ++byte) {
        const size_t owner = token_of_byte[byte];
        characters.push_back(
            {code, byte == begin ? "\uFFFD" : "", pieces[owner].name, owner, owner});
      }
    }
  }
  return characters;
}

int32_t joining_type(const Character& character) {
  if (character.code < 0) return U_JT_NON_JOINING;
  return u_getIntPropertyValue(character.code, UCHAR_JOINING_TYPE);
}

// Whether a stroke runs across the gap before text[at], looking past marks on both sides.
bool joined_at(Characters text, size_t at) {
  size_t before = at, after = at;
  while (before > 0 && joining_type(text[before - 1]) == U_JT_TRANSPARENT) --before;
  while (after < text.size() && joining_type(text[after]) == U_JT_TRANSPARENT) ++after;
  if (before == 0 || after == text.size()) return false;
  const auto reaches = [](int32_t type, int32_t one_sided) {
    return type == U_JT_DUAL_JOINING || type == U_JT_JOIN_CAUSING || type == one_sided;
  };
  return reaches(joining_type(text[before - 1]), U_JT_LEFT_JOINING) &&
         reaches(joining_type(text[after]), U_JT_RIGHT_JOINING);
}

std::string label(Characters text, size_t begin, size_t end) {
  while (end - begin > 1 && text[begin].code == ' ' && text[begin + 1].code != ' ') ++begin;
  const Characters shown = text.subspan(begin, end - begin);
  const bool blank = std::ranges::all_of(shown, [](const Character& character) {
    return is_in(character.code, U_GC_Z_MASK | U_GC_CF_MASK);
  });
  std::string result;
  if (is_in(shown[0].code, U_GC_M_MASK)) {
    result = joined_at(text, begin) ? kTatweel : kDottedCircle;
  } else if (!blank && joined_at(text, begin)) {
    result = kJoiner;
  }
  for (const Character& character : shown) {
    if (blank) {
      result += character.code == ' ' ? "␣" : code_point(character.code);
    } else {
      result += character.name.empty() ? character.text : character.name;
    }
  }
  if (!blank && joined_at(text, end)) result += kJoiner;
  return result;
}

bool starts_word(const Character& before, const Character& after) {
  constexpr uint32_t kAttached = U_GC_M_MASK | U_GC_CF_MASK;
  constexpr uint32_t kInWords = U_GC_L_MASK | U_GC_N_MASK | kAttached;
  if (!before.name.empty() || !after.name.empty() || is_in(after.code, U_GC_Z_MASK)) return true;
  if (before.code == ' ' || is_in(after.code, kAttached)) return false;
  return !is_in(before.code, kInWords) || !is_in(after.code, kInWords);
}

}  // namespace

ShownText show_pieces(std::span<const Piece> pieces) {
  const std::vector<Character> text = split_characters(pieces);
  ShownText shown{.tokens = std::vector<ShownToken>(pieces.size())};
  size_t word_begin = 0;
  for (size_t begin = 0, end = 0; begin < text.size(); begin = end) {
    // Characters [begin, end) are one token, or one character spelt by several byte tokens.
    const size_t first = text[begin].first_token;
    while (end < text.size() && text[end].first_token == first) {
      shown.tokens[first].text += text[end++].text;
    }
    const size_t count = text[end - 1].last_token - first + 1;
    for (size_t part = 0; part < count; ++part) {
      shown.tokens[first + part].label =
          label(text, begin, end) + (count > 1 ? std::format(" {}/{}", part + 1, count) : "");
    }
    if (end == text.size() || starts_word(text[end - 1], text[end])) {
      shown.words.push_back(
          {text[word_begin].first_token, first + count, label(text, word_begin, end)});
      word_begin = end;
    }
  }
  return shown;
}

ShownText show_tokens(std::span<const TokenId> ids, const Tokenizer& tokenizer) {
  std::vector<Piece> pieces;
  for (const TokenId id : ids) pieces.push_back(tokenizer.piece(id));
  return show_pieces(pieces);
}

}  // namespace intibah
