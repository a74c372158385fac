#pragma once

#include <unicode/unistr.h>

#include <random>
#include <string>

namespace intibah {

// Valid UTF-8 that is dense in the characters that the normaliser and the tokenizer treat apart.
inline std::string random_text(std::mt19937& random, int characters) {
  static const std::u32string common =
      U"الولدبتمي    \n\r\t\u0640\u0640\u064E\u0651\u0653\u0654\u0655\u0670\u200F\u200D\uFEFF"
      U"\u2581\u2585\uFFFD\u0301<s>e1.،😀";
  icu::UnicodeString text;
  for (int i = 0; i < characters; ++i) {
    switch (random() % 16) {
      case 0:
        text.append(static_cast<UChar32>(0xFB50 + random() % 0x3B0));
        break;
      case 1:
        text.append(static_cast<UChar32>(random() % 0x900));
        break;
      default:
        text.append(static_cast<UChar32>(common[random() % common.size()]));
    }
  }
  std::string bytes;
  return text.toUTF8String(bytes);
}

}  // namespace intibah
