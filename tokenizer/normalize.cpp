#include "tokenizer/normalize.h"

#include <unicode/bytestream.h>
#include <unicode/normalizer2.h>
#include <unicode/uchar.h>
#include <unicode/unistr.h>
#include <unicode/uscript.h>

#include <map>

#include "base/error.h"
#include "base/utf8.h"
#include "tokenizer/punctuation.h"

namespace intibah {
namespace {

constexpr std::string_view kDaggerAlef = "\u0670", kWordJoiner = "\u2060";

bool within(UChar32 character, UChar32 first, UChar32 last) {
  return first <= character && character <= last;
}

bool is_mark(UChar32 character) { return u_charType(character) == U_NON_SPACING_MARK; }

// U+FDFA to U+FDFD are signs of their own: unfolding would turn one of them into four words.
bool is_presentation_form(UChar32 c) {
  return (within(c, 0xFB50, 0xFDFF) && !within(c, 0xFDFA, 0xFDFD)) || within(c, 0xFE70, 0xFEFC);
}

bool is_control(UChar32 c) {
  return c == 0x061C || c == 0x200E || c == 0x200F || within(c, 0x202A, 0x202E) ||
         within(c, 0x2066, 0x2069) || c == 0xFEFF;
}

std::string to_form(const icu::Normalizer2* (*form)(UErrorCode&), std::string_view text) {
  UErrorCode status = U_ZERO_ERROR;
  std::string result;
  icu::StringByteSink sink(&result, static_cast<int32_t>(text.size()));
  form(status)->normalizeUTF8(0, text, sink, nullptr, status);
  if (U_FAILURE(status)) throw std::runtime_error(u_errorName(status));
  return result;
}

// The rules that look at one character at a time.
std::string clean_characters(std::string_view text, NormalizerSettings settings,
                             NormalizerCounts& counts) {
  std::string result;
  result.reserve(text.size());
  size_t copied = 0;  // Most characters stay, so they are copied in runs.
  for (size_t at = 0; at < text.size();) {
    const size_t start = at;
    const UChar32 character = next_character(text, at);
    const auto replace_with = [&](std::string_view replacement) {
      result.append(text, copied, start - copied).append(replacement);
      copied = at;
    };
    if (within(character, U'ء', U'ي')) continue;  // Most text, and no rule's concern.
    if (character < 0) {
      throw UserError("the text is not UTF-8 at byte {}. Convert it to UTF-8 first.", start);
    } else if (is_presentation_form(character)) {
      const auto original = text.substr(start, at - start);
      std::string unfolded = to_form(icu::Normalizer2::getNFKCInstance, original);
      if (unfolded == original) continue;
      // An isolated mark unfolds onto a space, which would cut its word in two.
      if (unfolded.starts_with(' ')) unfolded.erase(0, 1);
      replace_with(clean_characters(unfolded, settings, counts));
      ++counts.presentation_forms;
    } else if (is_control(character)) {
      replace_with("");
      ++counts.controls;
    } else if (settings.strip_diacritics && is_diacritic(character)) {
      replace_with("");
      ++counts.diacritics;
    } else if (settings.strip_diacritics && settings.minds_dagger_alef &&
               text.substr(at).starts_with(kDaggerAlef) &&
               u_charType(character) == U_SPACE_SEPARATOR) {
      at += kDaggerAlef.size();
      if (text.substr(at).starts_with(kWordJoiner)) at += kWordJoiner.size();
      replace_with("");
      ++counts.diacritics;
    } else if (character == '\r') {
      replace_with(text.substr(at).starts_with('\n') ? "" : "\n");
    } else if (character == 0x2581) {  // sentencepiece's sign for a space.
      replace_with(" ");
    }
  }
  return result.append(text, copied);
}

// Moves past the marks at `at`, and says whether a hamza was among them.
bool skip_marks(std::string_view text, size_t& at) {
  bool hamza = false;
  for (size_t next = at; next < text.size(); at = next) {
    const UChar32 character = next_character(text, next);
    if (!is_mark(character)) break;
    hamza |= character == 0x0654 || character == 0x0655;
  }
  return hamza;
}

bool follows_letter(std::string_view text, size_t at) {
  while (at > 0) {
    at = utf8_prefix(text, at - 1).size();
    size_t next = at;
    const UChar32 character = next_character(text, next);
    if (!is_mark(character)) return is_arabic_letter(character);
  }
  return false;
}

// Tatweel only stretches جمـــيل, but it is part of هـ and الـ, and can be the seat of a hamza. A
// dagger alef after that hamza keeps its own seat, or NFC would put it before the hamza.
std::string delete_tatweels(std::string_view text, NormalizerSettings settings,
                            NormalizerCounts& counts) {
  std::string result;
  size_t copied = 0;
  for (size_t at = 0; (at = text.find(kTatweel, at)) != std::string_view::npos;) {
    const size_t start = at;
    std::string kept;  // What stays of this run of tatweels and their marks.
    for (bool after_hamza = false; text.substr(at).starts_with(kTatweel);) {
      const size_t begin = at += kTatweel.size();
      const bool seats_hamza = skip_marks(text, at);
      const std::string_view marks = text.substr(begin, at - begin);
      if (seats_hamza || (after_hamza && marks.find(kDaggerAlef) != marks.npos)) kept += kTatweel;
      kept += marks;
      after_hamza |= seats_hamza && settings.minds_dagger_alef;
    }
    size_t next = at;
    if (at < text.size() && is_arabic_letter(next_character(text, next)) &&
        follows_letter(text, start)) {
      result.append(text, copied, start - copied).append(kept);
      copied = at;
      counts.tatweels += static_cast<int64_t>((at - start - kept.size()) / kTatweel.size());
    }
  }
  return result.append(text, copied);
}

// ICU puts a run of marks in order by insertion, in time that grows as the square of its length.
// This does the same to long runs beforehand, with a sort.
std::string sort_stacked_marks(std::string text) {
  constexpr size_t kLongRun = 100;  // In bytes.
  UErrorCode status = U_ZERO_ERROR;
  const icu::Normalizer2& nfd = *icu::Normalizer2::getNFDInstance(status);
  std::string result;
  size_t copied = 0;
  for (size_t at = 0, next = 0, begin = 0; at <= text.size(); at = std::max(next, at + 1)) {
    const UChar32 character = at < text.size() ? next_character(text, next) : ' ';
    if (character >= 0x300 && !within(character, U'ء', U'ي') && !nfd.hasBoundaryBefore(character))
      continue;
    if (at - begin > kLongRun) {
      std::map<uint8_t, std::string> by_class;
      for (size_t mark = begin; mark < at;) {
        icu::UnicodeString parts(next_character(text, mark));
        nfd.getDecomposition(parts.char32At(0), parts);
        for (int32_t part = 0; part < parts.length(); part = parts.moveIndex32(part, 1)) {
          const UChar32 code = parts.char32At(part);
          icu::UnicodeString(code).toUTF8String(by_class[nfd.getCombiningClass(code)]);
        }
      }
      result.append(text, copied, begin - copied);
      for (const auto& [combining_class, marks] : by_class) result += marks;
      copied = at;
    }
    begin = next;
  }
  return copied == 0 ? std::move(text) : std::move(result.append(text, copied));
}

}  // namespace

std::string character_class(bool (*belongs)(int32_t)) {
  constexpr UChar32 kPastArabic = 0x20000;
  std::string ranges;
  for (UChar32 first = 0; first < kPastArabic; ++first) {
    if (!belongs(first)) continue;
    UChar32 last = first;
    while (belongs(last + 1)) ++last;
    ranges += std::format("\\x{{{:04X}}}-\\x{{{:04X}}}", first, last);
    first = last;
  }
  return '[' + ranges + ']';
}

std::vector<Replacement> normalizer_rules(NormalizerSettings settings) {
  std::vector<Replacement> rules{{"\\r\\n?", "\n"}, {character_class(is_control), ""}};
  if (settings.strip_diacritics && settings.minds_dagger_alef)
    rules.insert(rules.begin(), {"\\p{Zs}\u0670\u2060?", ""});
  if (settings.strip_diacritics) rules.push_back({character_class(is_diacritic), ""});

  // transformers has NFKC only for the whole text, so each unfolded spelling needs its own rule.
  std::map<std::string, std::string> forms_of;
  for (UChar32 character = 0xFB50; character <= 0xFEFC; ++character) {
    if (!is_presentation_form(character)) continue;
    std::string form;
    icu::UnicodeString(character).toUTF8String(form);
    NormalizerCounts counts;
    const std::string unfolded = clean_characters(form, settings, counts);
    if (unfolded != form) forms_of[unfolded] += form;
  }
  for (const auto& [unfolded, forms] : forms_of) rules.push_back({'[' + forms + ']', unfolded});

  // A tatweel that is no seat, with a letter after it and one before, past marks and tatweels.
  std::string seated = "\\p{Mn}*[\u0654\u0655]";
  if (settings.minds_dagger_alef)
    seated += std::format("|(?=\\p{{Mn}}*\u0670)(?<={0}{1}[\\p{{Mn}}{0}]*)", kTatweel, seated);
  rules.push_back({std::format("{0}(?!{2})(?=[\\p{{Mn}}{0}]*{1})(?<={1}[\\p{{Mn}}{0}]*)", kTatweel,
                               character_class(is_arabic_letter), seated),
                   ""});
  if (settings.tidies_punctuation) add_punctuation_rules(rules);
  return rules;
}

bool is_arabic_letter(int32_t character) {
  UErrorCode status = U_ZERO_ERROR;
  return within(character, 0x0620, 0x063F) || within(character, 0x0641, 0x064A) ||
         (character > 0x064A && u_charType(character) == U_OTHER_LETTER &&
          uscript_getScript(character, &status) == USCRIPT_ARABIC);
}

bool is_diacritic(int32_t c) {
  return (within(c, 0x0610, 0x061A) || within(c, 0x064B, 0x06FF) || within(c, 0x0870, 0x08FF)) &&
         !within(c, 0x0653, 0x0655) && is_mark(c);
}

double diacritics_per_letter(std::string_view text) {
  int64_t diacritics = 0, letters = 0;
  for (size_t at = 0; at < text.size();) {
    const UChar32 character = next_character(text, at);
    if (is_diacritic(character)) ++diacritics;
    if (is_arabic_letter(character)) ++letters;
  }
  return static_cast<double>(diacritics) / static_cast<double>(std::max<int64_t>(letters, 1));
}

std::string normalize(std::string_view text, NormalizerSettings settings,
                      NormalizerCounts* counts) {
  if (text.size() > INT32_MAX / 2) {  // ICU's lengths are 32-bit, and unfolding lengthens.
    throw UserError("a document of {} bytes is over the limit of 1 GiB. Try --split-on line.",
                    text.size());
  }
  NormalizerCounts ignored;
  NormalizerCounts& tally = counts != nullptr ? *counts : ignored;
  std::string cleaned = delete_tatweels(clean_characters(text, settings, tally), settings, tally);
  if (settings.tidies_punctuation) cleaned = tidy_punctuation(cleaned);
  // NFC is last, because a deletion can bring an alef and its hamza together.
  return to_form(icu::Normalizer2::getNFCInstance, sort_stacked_marks(std::move(cleaned)));
}

}  // namespace intibah
