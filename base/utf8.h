#pragma once

#include <unicode/utf8.h>

#include <cstdint>
#include <string>
#include <string_view>

namespace intibah {

// Reads the character at `at` and moves past it. Negative where the bytes form none.
inline UChar32 next_character(std::string_view text, size_t& at) {
  const auto* bytes = reinterpret_cast<const uint8_t*>(text.data());
  UChar32 character = 0;
  // NOLINTNEXTLINE(bugprone-inc-dec-in-conditions): ICU's macro.
  U8_NEXT(bytes, at, text.size(), character);
  return character;
}

// How many leading bytes are whole, valid characters.
inline size_t valid_utf8_length(std::string_view text) {
  size_t valid = 0;
  for (size_t at = 0; at < text.size() && next_character(text, at) >= 0;) valid = at;
  return valid;
}

// The longest start of valid `text` that fits in `limit` bytes and cuts no character.
inline std::string_view utf8_prefix(std::string_view text, size_t limit) {
  while (limit < text.size() && U8_IS_TRAIL(text[limit])) --limit;
  return text.substr(0, limit);
}

// Cuts valid UTF-8 where no piece can cross: before a space, and around a newline or a tab. So the
// words can be counted or encoded one at a time. A word over `limit` bytes comes in several parts.
template <typename Visit>
void for_each_word(std::string_view text, size_t limit, Visit visit) {
  const auto stands_alone = [](char byte) { return byte == '\n' || byte == '\t'; };
  while (!text.empty()) {
    const std::string_view room = utf8_prefix(text, limit);
    size_t end = 1;
    if (!stands_alone(room[0])) {
      while (end < room.size() && room[end] != ' ' && !stands_alone(room[end])) ++end;
    }
    visit(text.substr(0, end));
    text.remove_prefix(end);
  }
}

}  // namespace intibah
