#include "inspect/labels.h"

#include <unicode/uchar.h>

#include <algorithm>

#include "base/utf8.h"

namespace intibah {
namespace {

constexpr std::string_view kDottedCircle = "\u25CC";

constexpr UChar32 kStrayByte = -1, kControlToken = -2;
constexpr uint32_t kAttached = U_GC_M_MASK | U_GC_CF_MASK;
constexpr uint32_t kInWords = U_GC_L_MASK | U_GC_N_MASK | kAttached;

// A character, or something that takes the place of one: a control token, or stray bytes.
struct Character {
  UChar32 code;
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

Character control_token(std::string_view name, size_t token) {
  std::string shown;
  for (size_t begin = 0, end = 0; begin < name.size(); begin = end) {
    const std::string unprintable = name_if_unprintable(next_character(name, end));
    shown += unprintable.empty() ? name.substr(begin, end - begin) : unprintable;
  }
  return {kControlToken, "", shown, token, token};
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
      characters.push_back(control_token(pieces[token].name, token));
    } else {
      for (size_t byte = begin; byte < at; ++byte) {
        const size_t owner = token_of_byte[byte];
        characters.push_back(
            {kStrayByte, byte == begin ? "\uFFFD" : "", pieces[owner].name, owner, owner});
      }
    }
  }
  return characters;
}

std::vector<Character> split_characters(std::string_view text, std::span<const TokenSpan> spans) {
  std::vector<Character> characters;
  size_t at = 0, done = 0;  // How much of the text has been taken, in bytes and in code points.
  size_t shareable = 0;     // The code points before this one lie behind a control token.
  for (size_t token = 0; token < spans.size(); ++token) {
    const auto& [name, begin, end] = spans[token];
    if (end <= std::max(begin, shareable)) {
      characters.push_back(control_token(name, token));
      shareable = done;
      continue;
    }
    for (size_t shared = std::max(begin, shareable); shared < done; ++shared)
      characters[characters.size() - done + shared].last_token = token;
    const size_t next_begin = token + 1 < spans.size() ? spans[token + 1].begin : 0;
    for (size_t next = at; at < text.size(); at = next, ++done) {
      const UChar32 code = next_character(text, next);
      if (done >= end && (done == next_begin || !is_in(code, U_GC_M_MASK))) break;
      characters.push_back(
          {code, std::string(text.substr(at, next - at)), name_if_unprintable(code), token, token});
    }
  }
  return characters;
}

// Whether a stroke runs across the gap before text[at], looking past marks on both sides.
bool joined_at(Characters text, size_t at) {
  size_t before = at, after = at;
  while (before > 0 && is_transparent(text[before - 1].code)) --before;
  while (after < text.size() && is_transparent(text[after].code)) ++after;
  return before > 0 && after < text.size() && joins_next(text[before - 1].code) &&
         joins_previous(text[after].code);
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
  if (after.first_token <= before.last_token) return false;
  if (!before.name.empty() || !after.name.empty() || is_in(after.code, U_GC_Z_MASK)) return true;
  if (before.code == ' ' || is_in(after.code, kAttached)) return false;
  return !is_in(before.code, kInWords) || !is_in(after.code, kInWords);
}

ShownText show_characters(Characters text) {
  ShownText shown;
  for (size_t token = 0, begin = 0; !text.empty() && token <= text.back().last_token; ++token) {
    // The token has all or part of characters [begin, end).
    while (text[begin].last_token < token) ++begin;
    ShownToken& one = shown.tokens.emplace_back();
    size_t end = begin;
    for (; end < text.size() && text[end].first_token <= token; ++end) {
      if (text[end].first_token == token) one.text += text[end].text;
    }
    one.label = label(text, begin, end);
    one.control = text[begin].code == kControlToken;
    const Character& last = text[end - 1];
    const bool alone = end - begin == (text[begin].code == ' ' ? 2 : 1);
    if (const size_t parts = last.last_token - last.first_token + 1; alone && parts > 1)
      one.label += std::format(" {}/{}", token - last.first_token + 1, parts);
  }
  for (size_t begin = 0, end = 1; end <= text.size(); ++end) {
    if (end < text.size() && !starts_word(text[end - 1], text[end])) continue;
    shown.words.push_back(
        {text[begin].first_token, text[end - 1].last_token + 1, label(text, begin, end)});
    begin = end;
  }
  return shown;
}

bool has_joining_type(UChar32 character, std::initializer_list<int32_t> types) {
  return character >= 0 &&
         std::ranges::count(types, u_getIntPropertyValue(character, UCHAR_JOINING_TYPE)) > 0;
}

}  // namespace

bool is_word_boundary(const Piece& piece) {
  size_t at = 0;
  return piece.type != PieceType::byte &&
         (piece.text.empty() || !is_in(next_character(piece.text, at), kInWords));
}

bool joins_next(int32_t character) {
  return has_joining_type(character, {U_JT_DUAL_JOINING, U_JT_JOIN_CAUSING, U_JT_LEFT_JOINING});
}

bool joins_previous(int32_t character) {
  return has_joining_type(character, {U_JT_DUAL_JOINING, U_JT_JOIN_CAUSING, U_JT_RIGHT_JOINING});
}

bool is_transparent(int32_t character) { return has_joining_type(character, {U_JT_TRANSPARENT}); }

ShownText show_spans(std::string_view text, std::span<const TokenSpan> spans) {
  return show_characters(split_characters(text, spans));
}

ShownText show_pieces(std::span<const Piece> pieces) {
  return show_characters(split_characters(pieces));
}

ShownText show_tokens(std::span<const TokenId> ids, const Tokenizer& tokenizer) {
  std::vector<Piece> pieces;
  for (const TokenId id : ids) {
    pieces.push_back(tokenizer.piece(id));
    if (id == kStartToken && pieces.size() > 1) pieces.back().name = "<end>";
  }
  return show_pieces(pieces);
}

std::string label_after(std::span<const TokenId> before, TokenId next, const Tokenizer& tokenizer) {
  constexpr size_t kContext = 8;  // Enough to reach a letter past its marks and their bytes.
  const auto context = before.last(std::min(before.size(), kContext));
  TokenIds ids(context.begin(), context.end());
  ids.push_back(next);
  const ShownText shown = show_tokens(ids, tokenizer);
  return (shown.words.back().begin < context.size() ? "…" : "") + shown.tokens.back().label;
}

}  // namespace intibah
