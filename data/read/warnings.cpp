#include <absl/strings/str_split.h>
#include <unicode/uchar.h>
#include <unicode/uscript.h>

#include "base/utf8.h"
#include "data/read/formats.h"

namespace intibah {
namespace {

// In the order of kSigns. Any of the first three may be the cause of the rest, which then wait.
enum SignNumber : uint8_t { kTreebank, kSubtitles, kTable, kLittleArabic, kEscapes };

struct Sign {
  LazyRE2 pattern;
  const char *looks_like, *cure;
  int64_t one_in = 5;  // It counts if it is in this share of a file's lines.
};

constexpr int64_t kLeastLines = 3;  // Fewer may be slips of the pen.

// NOLINTNEXTLINE(bugprone-throwing-static-initialization): LazyRE2 compiles on first use.
const Sign kSigns[]{
    {{R"(^\d+(\t[^\t]*){9}$)"},
     "a treebank",
     R"(For its sentences, give --format text --remove '^(# text = |[#\d].*)')"},
    {{R"(^[\d:.,]+ --> \d)"},
     "subtitles",
     R"(For their words, give --format text --remove '^\d+$|.*-->.*|<[^<>]*>')"},
    {{R"(^\S{1,20}\t\S|\S\t\S{1,20}$|^"?[\w.-]+"?[,;|]\S|\S[,;|]"?[A-Za-z]\w*"?$|",)"
      R"("|\pL[,;|]"?-?\d"?$|^\s*\{\s*"\w+"\s*:)"},
     "a table",
     "If it is one, give its --format, and its column of text as --field."},
    {{"$^"},  // This one is judged by arabic_lead().
     "it has little or no Arabic",
     "If its letters are garbled, check --encoding: older files need windows-1256. If they are "
     "gone, get the file again."},
    {{kEscapePattern},
     "it has HTML's escapes, such as &quot;",
     "For their characters, give --unescape"},
    {{R"(</?[a-zA-Z][^<>]*>|\[\[.*\]\]|\{\{.*\}\}|^#META#|^~~\S)"},
     "it has markup",
     R"(To delete it, give --remove '</?[a-zA-Z][^<>]*>|\[\[|\]\]|\{\{.*?\}\}|^#META#.*|^~~')"},
    {{"[\u06CC\u06A9]"},
     "it was typed with the Persian letters \u06CC and \u06A9",
     R"(To a model they are not ي and ك. If it is Arabic, replace them: sed 's/ی/ي/g; s/ک/ك/g'.)",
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

}  // namespace

// In UTF-8 that was read as Windows-1256, half of the characters are Arabic.
int64_t arabic_lead(std::string_view line) {
  int64_t lead = 0;
  for (size_t at = 0; at < line.size();) {
    const UChar32 character = next_character(line, at);
    if (!u_isUWhiteSpace(character)) lead += uscript_hasScript(character, USCRIPT_ARABIC) ? 1 : -2;
  }
  return lead;
}

InputWarnings::InputWarnings(ReadSettings settings)
    : settings_(std::move(settings)), in_file_(std::size(kSigns)) {}

void InputWarnings::see(std::string_view text) {
  constexpr int64_t kFirstBytes = 1 << 16, kStride = 61;  // After its start, a file is sampled.
  // Nobody types an escape, so one is enough, and all the text is searched for it.
  if (std::string_view name;
      in_file_[kEscapes].lines == 0 && RE2::PartialMatch(text, *kSigns[kEscapes].pattern, &name)) {
    const std::string_view rest = text.substr(name.data() - text.data() - 1);
    in_file_[kEscapes] = {1, std::string(utf8_prefix(rest.substr(0, rest.find('\n')), 160))};
  }
  if (texts_++ % kStride != 0 && bytes_ > kFirstBytes) return;
  for (const std::string_view whole : absl::StrSplit(utf8_prefix(text, kFirstBytes), '\n')) {
    if (is_blank(whole)) continue;
    const std::string line = ends_of(whole);
    bytes_ += std::ssize(line);
    ++lines_;
    const int64_t lead = arabic_lead(line);
    arabic_lead_ += lead;
    for (size_t sign = 0; sign < in_file_.size(); ++sign) {
      const bool shows =
          sign == kLittleArabic ? lead < 0 : RE2::PartialMatch(line, *kSigns[sign].pattern);
      if (shows && in_file_[sign].lines++ == 0) in_file_[sign].example = utf8_prefix(line, 160);
    }
  }
}

void InputWarnings::end_file(const fs::path& path, bool is_table) {
  bool is_explained = false;
  for (size_t sign = 0; sign < in_file_.size(); ++sign) {
    const Evidence own = std::exchange(in_file_[sign], {});
    bool counts = own.lines > 0 && (sign == kEscapes || kSigns[sign].one_in * own.lines >= lines_);
    if (sign == kLittleArabic) counts = arabic_lead_ < 0;
    if (!counts || is_explained || (sign <= kTable && is_table)) continue;
    const std::string flags = sign == kTable ? table_flags(path, settings_) : "";
    is_explained = sign < kTable || !flags.empty();
    Evidence& all = found_[{
        sign, flags.empty() ? kSigns[sign].cure : "For its most Arabic column, give " + flags}];
    if (all.files.empty()) all.example = own.example;
    all.files.push_back(path == "-" ? "standard input" : path.string());
    all.lines += own.lines;
    all.most_in_a_file = std::max(all.most_in_a_file, own.lines);
  }
  all_lines_ += lines_;
  texts_ = 0;
  bytes_ = 0;
  lines_ = 0;
  arabic_lead_ = 0;
}

void InputWarnings::warn_of_all() const {
  for (const auto& [key, evidence] : found_) {
    const auto& [sign, cure] = key;
    const bool is_sure =
        sign == kLittleArabic || sign == kEscapes || evidence.most_in_a_file >= kLeastLines;
    const bool is_widespread = evidence.lines >= std::min(kLeastLines, all_lines_) &&
                               kSigns[sign].one_in * evidence.lines >= all_lines_;
    if (!is_sure && !is_widespread) continue;
    warn("{} looks like {}. {}\n  For example: {}", some_of(evidence.files),
         kSigns[sign].looks_like, cure, evidence.example);
  }
}

}  // namespace intibah
