#pragma once

#include <string_view>

#include "tokenizer/utf8.h"

namespace intibah {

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
