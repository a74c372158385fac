#include <absl/strings/str_split.h>

#include "base/utf8.h"
#include "data/read/formats.h"

namespace intibah {
namespace {

struct Sign {
  LazyRE2 pattern;
  const char *looks_like, *advice;
  bool only_in_plain_text = false;
};

// NOLINTNEXTLINE(bugprone-throwing-static-initialization): LazyRE2 compiles on first use.
const Sign kSigns[]{
    {{R"(^\S{1,20}\t\S|\S\t\S{1,20}$|^"?[\w.-]+"?[,;|]\S|\S[,;|]"?[A-Za-z]\w*"?$|",)"
      R"("|\pL[,;|]"?-?\d"?$)"},
     "a table",
     "Choose its column of text, as with --format tsv --field 1, or --format csv.",
     true},
    {{R"(^\s*\{\s*"\w+"\s*:)"}, "JSON", "Pass --format jsonl.", true},
    {{R"(\d:\d\d:\d\d|^\[?\d+:\d\d\b.{0,12}$)"},
     "it has time stamps",
     R"(Delete them, as with --remove '^\d+$' --remove '.*-->.*' for subtitles.)"},
    {{R"(</?[a-zA-Z][^<>]*>|&(\w+|#\d+);|\[\[.*\]\]|\{\{.*\}\}|^#META#|^~~\S)"},
     "it has markup",
     "Delete that, as with --remove '<[^>]*>'."},
    {{"[طظ][§„†‡ˆ¨©±¯¹³£][طظ]|[ØÙ]\\S[ØÙ]"},
     "Arabic in UTF-8 that was read as Windows-1256 or Latin-1 (mojibake)",
     "If you passed --encoding, leave it out, and convert the files that need it with iconv -f "
     "windows-1256 -t utf-8. If not, it was saved so, and iconv -f utf-8 -t windows-1256 (or "
     "windows-1252) may undo that."},
    {{"Çá[À-ÿ]{2}"},
     "Arabic in Windows-1256 that was read as Latin-1 (mojibake)",
     "Read the original with --encoding windows-1256."},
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

}  // namespace

Doubts::Doubts() : kinds_(std::size(kSigns)) {}

void Doubts::see(std::string_view text) {
  constexpr int64_t kFirstBytes = 1 << 16, kStride = 61;  // After its start, a file is sampled.
  if (texts_++ % kStride != 0 && bytes_ > kFirstBytes) return;
  for (const std::string_view whole : absl::StrSplit(utf8_prefix(text, kFirstBytes), '\n')) {
    if (is_blank(whole)) continue;
    const std::string line = ends_of(whole);
    bytes_ += std::ssize(line);
    ++lines_;
    for (size_t at = 0; at < kinds_.size(); ++at) {
      if (RE2::PartialMatch(line, *kSigns[at].pattern) && kinds_[at].lines++ == 0)
        kinds_[at].line = utf8_prefix(line, 160);
    }
  }
}

void Doubts::end_file(const std::string& name, bool is_table) {
  for (size_t at = 0; at < kinds_.size(); ++at) {
    Kind& kind = kinds_[at];
    const int64_t lines = std::exchange(kind.lines, 0);
    const bool common = lines >= std::clamp<int64_t>(lines_, 1, 3) && 5 * lines >= lines_;
    if (!common || (is_table && kSigns[at].only_in_plain_text)) continue;
    if (kind.files.empty()) kind.example = kind.line;
    kind.files.push_back(name);
  }
  texts_ = bytes_ = lines_ = 0;
}

void Doubts::warn_of_all() const {
  for (size_t at = 0; at < kinds_.size(); ++at) {
    if (kinds_[at].files.empty()) continue;
    warn("{} looks like {}. {} For example:\n  {}", some_of(kinds_[at].files),
         kSigns[at].looks_like, kSigns[at].advice, kinds_[at].example);
  }
}

}  // namespace intibah
