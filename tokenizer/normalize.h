#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace intibah {

inline constexpr std::string_view kTatweel = "\u0640";

struct NormalizerSettings {
  bool strip_diacritics = false;
  // In Quranic text, a space or a tatweel may be the seat of a dagger alef. Models of format
  // version 1 learnt text that was normalised without regard to that.
  bool minds_dagger_alef = true;
  // Whether a full stop, a comma or the like is moved to the word before it, with a space after.
  // Tokenizers of format versions 1 and 2 leave it where it was typed.
  bool tidies_punctuation = true;
};

// Characters that normalisation unfolded or deleted.
struct NormalizerCounts {
  int64_t presentation_forms = 0;
  int64_t controls = 0;
  int64_t tatweels = 0;
  int64_t diacritics = 0;
};

// Removes the differences that only reflect how text was typed or copied, and by default changes no
// word. It replaces positional letter shapes by plain letters, removes direction marks and
// byte-order marks, unifies line endings, removes tatweel (the stretching stroke ـ) between
// letters, tidies the spaces round punctuation, and applies Unicode's NFC.
//
// Idempotent, and no rule reaches across an LF. Adds to `counts`, if given. Throws UserError if
// `text` is not UTF-8.
std::string normalize(std::string_view text, NormalizerSettings settings = {},
                      NormalizerCounts* counts = nullptr);

// A regular expression in Oniguruma's syntax, and what replaces each match.
struct Replacement {
  std::string pattern, content;
};

// The characters that `belongs` accepts, as a class in such an expression.
std::string character_class(bool (*belongs)(int32_t));

// normalize() without its closing NFC, as rules that transformers and the live page run in order.
std::vector<Replacement> normalizer_rules(NormalizerSettings settings);

// A letter of the Arabic script. Tatweel is not one.
bool is_arabic_letter(int32_t character);

// A vowel, shadda, dagger alef or Quranic mark. Hamza and madda are spelling, so they are not.
bool is_diacritic(int32_t character);

// Diacritics for each Arabic letter: about 0.01 in Wikipedia, and 0.8 in fully vocalised text.
double diacritics_per_letter(std::string_view text);

// Text with fewer than this has them only here and there, as ordinary prose does.
inline constexpr double kVocalised = 0.1;

}  // namespace intibah
