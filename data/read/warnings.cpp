#include <absl/strings/str_split.h>
#include <unicode/uchar.h>
#include <unicode/uscript.h>

#include "base/utf8.h"
#include "data/read/formats.h"

namespace intibah {
namespace {

struct Sign {
  LazyRE2 pattern;
  const char *looks_like, *advice;
  bool only_in_plain_text = false;
  int64_t least_lines = 3, one_in = 5;  // It counts if it is in this many lines, and this share.
};

// The first has no pattern, since it is judged by arabic_lead().
// NOLINTNEXTLINE(bugprone-throwing-static-initialization): LazyRE2 compiles on first use.
const Sign kSigns[]{
    {{""},
     "it has little or no Arabic",
     "If its letters are garbled, check --encoding: older files need windows-1256. If they are "
     "gone, get the file again. Delete time stamps and the like with --remove."},
    {{R"(^\S{1,20}\t\S|\S\t\S{1,20}$|^"?[\w.-]+"?[,;|]\S|\S[,;|]"?[A-Za-z]\w*"?$|",)"
      R"("|\pL[,;|]"?-?\d"?$|^\s*\{\s*"\w+"\s*:)"},
     "a table",
     "Choose its column of text, as with --format tsv --field 1, --format csv or --format jsonl.",
     true},
    {{R"(</?[a-zA-Z][^<>]*>|&(\w+|#\d+);|\[\[.*\]\]|\{\{.*\}\}|^#META#|^~~\S)"},
     "it has markup",
     "Convert HTML with: pandoc FILE -f html -t plain --wrap=none. Delete other marks with "
     "--remove."},
    {{"[\u06CC\u06A9]"},
     "it was typed with the Persian letters \u06CC and \u06A9",
     R"(To a model they are not ي and ك. If it is Arabic, replace them: sed 's/ی/ي/g; s/ک/ك/g'.)",
     false,
     1,
     20},
    {{"(^|[^\\p{Arabic}\\pM])[وفبك]?ا[اأإآ]ل\\p{Arabic}"},
     "its lam and alef are swapped (األم for الأم), as some PDF extractors leave them",
     "It is used as it is; extract it again with another tool, or leave it out."},
};

// Both ends of a long line, so that one stray sign in a whole chapter does not count for much.
std::string ends_of(std::string_view line) {
  if (line.size() <= 500) return std::string(line);
  return std::format("{} … {}", utf8_prefix(line, 400),
                     line.substr(utf8_prefix(line, line.size() - 100).size()));
}

// It is below zero if under two thirds of the characters, spaces aside, are Arabic. Half of them
// are in UTF-8 that was read as Windows-1256.
int64_t arabic_lead(std::string_view line) {
  int64_t lead = 0;
  for (size_t at = 0; at < line.size();) {
    const UChar32 character = next_character(line, at);
    if (!u_isUWhiteSpace(character)) lead += uscript_hasScript(character, USCRIPT_ARABIC) ? 1 : -2;
  }
  return lead;
}

}  // namespace

InputWarnings::InputWarnings() : kinds_(std::size(kSigns)) {}

void InputWarnings::see(std::string_view text) {
  constexpr int64_t kFirstBytes = 1 << 16, kStride = 61;  // After its start, a file is sampled.
  if (texts_++ % kStride != 0 && bytes_ > kFirstBytes) return;
  for (const std::string_view whole : absl::StrSplit(utf8_prefix(text, kFirstBytes), '\n')) {
    if (is_blank(whole)) continue;
    const std::string line = ends_of(whole);
    bytes_ += std::ssize(line);
    ++lines_;
    const int64_t lead = arabic_lead(line);
    arabic_lead_ += lead;
    for (size_t at = 0; at < kinds_.size(); ++at) {
      const bool shows = at == 0 ? lead < 0 : RE2::PartialMatch(line, *kSigns[at].pattern);
      if (shows && kinds_[at].lines++ == 0) kinds_[at].line = utf8_prefix(line, 160);
    }
  }
}

void InputWarnings::end_file(const std::string& name, bool is_table) {
  for (size_t at = 0; at < kinds_.size(); ++at) {
    Kind& kind = kinds_[at];
    const int64_t lines = std::exchange(kind.lines, 0);
    const int64_t least = std::clamp<int64_t>(lines_, 1, kSigns[at].least_lines);
    const bool common =
        at == 0 ? arabic_lead_ < 0 : lines >= least && kSigns[at].one_in * lines >= lines_;
    if (!common || (is_table && kSigns[at].only_in_plain_text)) continue;
    if (kind.files.empty()) kind.example = kind.line;
    kind.files.push_back(name);
  }
  texts_ = 0;
  bytes_ = 0;
  lines_ = 0;
  arabic_lead_ = 0;
}

void InputWarnings::warn_of_all() const {
  for (size_t at = 0; at < kinds_.size(); ++at) {
    if (kinds_[at].files.empty()) continue;
    warn("{} looks like {}. {} For example:\n  {}", some_of(kinds_[at].files),
         kSigns[at].looks_like, kSigns[at].advice, kinds_[at].example);
  }
}

}  // namespace intibah
