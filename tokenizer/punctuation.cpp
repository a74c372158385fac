#include "tokenizer/punctuation.h"

#include <unicode/uchar.h>

#include <array>
#include <format>

#include "base/utf8.h"

namespace intibah {
namespace {

constexpr std::string_view kNoBreakSpace = "\u00A0";
constexpr std::array<std::string_view, 6> kPunctuation{".", ":", "!", "،", "؛", "؟"};

// Calls visit(begin, end) for each such sign.
void for_each_punctuation(std::string_view text, const auto& visit) {
  for (size_t end = 1; end <= text.size(); ++end) {
    for (const std::string_view sign : kPunctuation) {
      if (text[end - 1] == sign.back() && text.substr(0, end).ends_with(sign))
        visit(end - sign.size(), end);
    }
  }
}

bool is_of_kinds(UChar32 character, uint32_t kinds) {
  return (U_GET_GC_MASK(character) & kinds) != 0;
}

UChar32 character_at(std::string_view text, size_t at) {
  return at < text.size() ? next_character(text, at) : '\n';
}

// Takes the last character that is no mark off `text`. Before the text stands a line break.
UChar32 pop_character(std::string_view& text) {
  while (!text.empty()) {
    const size_t last = utf8_prefix(text, text.size() - 1).size();
    const UChar32 character = character_at(text, last);
    text = text.substr(0, last);
    if (!is_of_kinds(character, U_GC_M_MASK)) return character;
  }
  return '\n';
}

// A full stop ends no sentence if it opens its line, or follows a word of one letter, as in د. and
// ق.م.
bool may_end_sentence(std::string_view before) {
  const UChar32 last = pop_character(before);
  if (!is_of_kinds(last, U_GC_L_MASK)) return last != '\n';
  return is_of_kinds(pop_character(before), U_GC_L_MASK);
}

// Puts a space between a sign and an Arabic letter after it, unless the sign opens its line.
std::string add_spaces_after_punctuation(std::string_view text) {
  std::string result;
  size_t copied = 0;
  for_each_punctuation(text, [&](size_t begin, size_t end) {
    if (!is_arabic_letter(character_at(text, end)) || begin == 0 || text[begin - 1] == '\n') return;
    if (text[begin] == '.' && !may_end_sentence(text.substr(0, begin))) return;
    result.append(text, copied, end - copied) += ' ';
    copied = end;
  });
  return result.append(text, copied);
}

// Takes the spaces from between a word and a sign. An indent stays, and so does the space before
// a sign that begins something, as in .5, .txt and "...".
std::string delete_spaces_before_punctuation(std::string_view text) {
  std::string result;
  size_t copied = 0;
  for_each_punctuation(text, [&](size_t begin, size_t end) {
    std::string_view before = text.substr(0, begin);
    while (before.ends_with(' ') || before.ends_with(kNoBreakSpace))
      before.remove_suffix(before.ends_with(' ') ? 1 : kNoBreakSpace.size());
    if (before.size() == begin || before.empty() || before.ends_with('\n') ||
        before.ends_with('\t'))
      return;
    const UChar32 next = character_at(text, end);
    const bool begins_something = next == '.' || is_of_kinds(next, U_GC_L_MASK | U_GC_N_MASK);
    if (text[begin] == '.' && begins_something) return;
    result.append(text, copied, before.size() - copied);
    copied = begin;
  });
  return result.append(text, copied);
}

}  // namespace

std::string tidy_punctuation(std::string_view text) {
  return delete_spaces_before_punctuation(add_spaces_after_punctuation(text));
}

void add_punctuation_rules(std::vector<Replacement>& rules) {
  const std::string letter = character_class(is_arabic_letter);
  for (const std::string_view sign : kPunctuation) {
    const char* before =
        sign == "." ? R"([^\p{L}\p{M}\n]\p{M}*\.|\p{L}\p{M}*\p{L}\p{M}*\.)" : R"([^\n][:!،؛؟])";
    rules.push_back(
        {std::format("[{}](?={})(?<={})", sign, letter, before), std::format("{} ", sign)});
  }
  // No earlier rule has turned sentencepiece's sign for a space into one.
  constexpr std::string_view kSpaces = " \u00A0\u2581";
  rules.push_back(
      {std::format(R"((?<=[^{0}\t\n])[{0}]+(?=[:!،؛؟]|\.(?![.\p{{L}}\p{{N}}])))", kSpaces), ""});
}

}  // namespace intibah
