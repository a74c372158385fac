// From lines to documents: plain text, WikiExtractor's output and OpenITI's books.
#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <unicode/uchar.h>
#include <unicode/unistr.h>

#include "base/utf8.h"
#include "data/read/formats.h"

namespace intibah {
namespace {

// One search takes linear time, but with a pattern such as a*b|a each may read the whole line.
constexpr double kMostSecondsForALine = 10;

std::string without_matches(std::string_view line, const RE2& pattern) {
  const Stopwatch watch;
  std::string kept;
  size_t done = 0;
  for (std::string_view match;
       done < line.size() && pattern.Match(line, done, line.size(), RE2::UNANCHORED, &match, 1);) {
    size_t begin = match.data() - line.data();
    if (match.empty() && begin < line.size()) next_character(line, begin);
    kept.append(line.substr(done, begin - done));
    done = begin + match.size();
    if (line.size() > 4096 && watch.working_seconds() > kMostSecondsForALine) {
      throw UsageError("--remove '{}' takes over {} seconds on one line. Make it simpler.",
                       pattern.pattern(), kMostSecondsForALine);
    }
  }
  return kept.append(line.substr(done));
}

constexpr size_t kPartBytes = 1 << 20;
constexpr size_t kMostBlankBytes = 16 << 20;

bool is_wiki_tag(std::string_view line) {
  return line.starts_with("</doc>") || (line.starts_with("<doc ") && line.find('>') != line.npos);
}

// A line of an OpenITI book without the marks of its mARkdown.
std::string without_openiti_marks(std::string_view line) {
  static const RE2 marks(
      R"(Page(V|Beg|End)\w+|\bms[A-Z]?\d+|Milestone\d+|-+NO PAGE NO-+)"  // Pages and milestones.
      R"(|#+ *[|$@]+[A-Z_]*[|$]*( (AUTO|CHECK))*|#+|~~)"  // Headings, entries and paragraphs.
      R"(|%~%|¶|\d*\|[\d|]*)"                             // Half-lines, and numbers of verses.
      R"(|@[A-Z]+\d*@?|!\[[^\]]*\]\([^)]*\)|</?[a-zA-Z][^<>]*>)");  // Tags and images.
  static const RE2 half_line(R"((^|\PN)%+)");                       // After a digit, % is per cent.
  std::string text(line);
  RE2::GlobalReplace(&text, marks, " ");
  RE2::GlobalReplace(&text, half_line, "\\1 ");
  absl::RemoveExtraAsciiWhitespace(&text);
  return text;
}

bool is_invisible(UChar32 character) {
  return u_isUWhiteSpace(character) ||
         u_hasBinaryProperty(character, UCHAR_DEFAULT_IGNORABLE_CODE_POINT);
}

}  // namespace

bool is_blank(std::string_view text) {
  for (size_t at = 0; at < text.size();) {
    if (!is_invisible(next_character(text, at))) return false;
  }
  return true;
}

std::string tidied(std::string_view text) {
  size_t begin = text.size(), end = text.size();
  for (size_t at = 0, next = 0; at < text.size(); at = next) {
    if (is_invisible(next_character(text, next))) continue;
    begin = std::min(begin, at);
    end = next;
  }
  return absl::StrReplaceAll(text.substr(begin, end - begin), {{"\u00A0", " "}});
}

std::string unescaped(std::string_view text) {
  static const RE2 escape(kEscapePattern);
  static const std::map<std::string, UChar32> named{
      {"amp", '&'},    {"lt", '<'},     {"gt", '>'},     {"quot", '"'},   {"apos", '\''},
      {"nbsp", 0xA0},  {"laquo", U'«'}, {"raquo", U'»'}, {"lsquo", U'‘'}, {"rsquo", U'’'},
      {"ldquo", U'“'}, {"rdquo", U'”'}, {"ndash", U'–'}, {"mdash", U'—'}, {"hellip", U'…'},
      {"lrm", 0x200E}, {"rlm", 0x200F}};
  std::string result;
  for (std::string_view inner; RE2::PartialMatch(text, escape, &inner);) {
    const std::string name(inner);
    const bool is_hex = name.starts_with("#x") || name.starts_with("#X");
    UChar32 character = name[0] == '#' ? 0 : named.at(name);
    if (name[0] == '#')
      character = is_hex ? std::stoi(name.substr(2), nullptr, 16) : std::stoi(name.substr(1));
    const size_t begin = inner.data() - text.data() - 1;
    result += text.substr(0, begin);
    icu::UnicodeString(character).toUTF8String(result);
    text.remove_prefix(begin + inner.size() + 2);
  }
  return result.append(text);
}

std::string_view first_passage(std::string_view text, size_t limit) {
  if (text.size() <= limit) return text;
  const std::string_view room = utf8_prefix(text, limit);
  if (const size_t at = room.rfind('\n'); at != std::string_view::npos && at > 0) {
    return room.substr(0, at + 1);
  }
  const size_t space = room.rfind(' ');  // It stays with the next word, as in the pieces.
  return space > 0 ? room.substr(0, space) : room;
}

LineCleaner::LineCleaner(const ReadSettings& settings) : unescapes_(settings.unescape) {
  for (const std::string& text : settings.removals) {
    const RE2& pattern = *patterns_.emplace_back(std::make_shared<RE2>(text, RE2::Quiet));
    if (!pattern.ok()) {
      throw UsageError("--remove takes a regular expression in RE2's syntax, not '{}': {}.", text,
                       pattern.error());
    }
    // It matches one byte, and so could leave half of a letter.
    if (text.find("\\C") != std::string::npos) throw UsageError("--remove does not take \\C.");
  }
}

std::string LineCleaner::clean(std::string_view line) const {
  std::string text = unescapes_ ? unescaped(line) : std::string(line);
  for (const auto& pattern : patterns_) text = without_matches(text, *pattern);
  return text;
}

DocumentBuilder::DocumentBuilder(const ReadSettings& settings, std::function<void(Part)> visit)
    : split_on_(settings.split_on),
      separator_(settings.separator.empty() ? "<|endoftext|>" : settings.separator),
      cleaner_(settings),
      visit_(std::move(visit)) {
  if (separator_.find_first_of("\r\n") != std::string::npos)
    throw UsageError("--separator cannot hold a line break. For blank lines, see --split-on.");
}

bool DocumentBuilder::has_separator(std::string_view text) const {
  return text.find(separator_) != std::string_view::npos;
}

void DocumentBuilder::read(LineReader& lines, Format format) {
  blank_line_ends_ =
      split_on_ == SplitOn::blank_line && format == Format::text && !has_separator(lines.ahead());
  if (format == Format::openiti) return read_openiti(lines);
  size_t blank_bytes = 0;
  while (const auto line = lines.next()) {
    blank_bytes = is_blank(*line) ? blank_bytes + line->size() + 1 : 0;
    if (blank_bytes > kMostBlankBytes) {
      throw UserError("{}, line {}: over the limit of {} MiB of blank lines in a row. Delete them.",
                      lines.name(), lines.number(), kMostBlankBytes >> 20);
    }
    if (format == Format::wiki && is_wiki_tag(*line)) {
      end_document();
    } else if (format == Format::wiki) {
      add_line(unescaped(*line));
    } else {
      add_line(*line);
    }
  }
  end_document();
}

// A book is a document, and a paragraph a line. In the file, ~~ goes on with the line before.
void DocumentBuilder::read_openiti(LineReader& lines) {
  constexpr std::string_view kHeaderEnd = "#META#Header#End#";
  bool in_header = lines.ahead().find(kHeaderEnd) != std::string_view::npos;
  std::string paragraph;
  while (const auto line = lines.next()) {
    if (in_header || line->starts_with("#META#") || line->find("#OpenITI#") != line->npos) {
      in_header &= line->find(kHeaderEnd) == line->npos;
      continue;
    }
    const std::string text = without_openiti_marks(*line);
    if (text.empty()) continue;
    const bool goes_on = !line->starts_with('#') && paragraph.size() < kPartBytes &&
                         (line->starts_with("~~") || absl::ascii_isalpha(line->front()));
    if (!goes_on && !paragraph.empty()) {
      add_line(paragraph);
      paragraph.clear();
    }
    paragraph.append(paragraph.empty() ? "" : " ").append(text);
  }
  add_line(paragraph);
  end_document();
}

void DocumentBuilder::add_row(std::string text) {
  if (cleaner_.is_idle() && !has_separator(text)) return hand_over({std::move(text)});
  split_on_ = SplitOn::file;
  for (const std::string_view line : absl::StrSplit(text, '\n'))
    add_line(line.substr(0, line.size() - (line.ends_with('\r') ? 1 : 0)));
  end_document();
}

void DocumentBuilder::add_line(std::string_view line) {
  if (!has_separator(line)) return add_text(line);
  blank_line_ends_ = false;
  for (bool first = true; const std::string_view text : absl::StrSplit(line, separator_)) {
    if (!first) end_document();
    first = false;
    if (!is_blank(text)) add_text(absl::StripAsciiWhitespace(text));
  }
}

void DocumentBuilder::add_text(std::string_view text) {
  if (is_blank(text)) {
    if (blank_line_ends_) end_document();
    if (!part_.text.empty() && gap_.size() < kMostBlankBytes) gap_.append(text) += '\n';
    return;
  }
  const std::string cleaned = cleaner_.is_idle() ? "" : cleaner_.clean(text);
  if (!cleaner_.is_idle()) text = cleaned;
  if (is_blank(text)) return;  // A line that --remove has emptied does not end the document.
  if (!part_.text.empty()) part_.text += gap_;
  if (part_.text.size() >= kPartBytes) {
    hand_over(std::move(part_));
    part_ = {.opens_document = false};
  }
  part_.text += text;
  gap_ = "\n";
  if (split_on_ == SplitOn::line) end_document();
}

void DocumentBuilder::end_document() {
  if (part_.text.empty()) return;
  hand_over(std::move(part_));
  part_ = {};
}

// Later stages copy a part several times, so a very long line or row is cut between words.
void DocumentBuilder::hand_over(Part part) {
  if (part.text.size() < 2 * kPartBytes) return visit_(std::move(part));
  for (std::string_view rest = part.text; !rest.empty();) {
    const std::string_view passage = first_passage(rest, kPartBytes);
    rest.remove_prefix(passage.size());
    visit_({std::string(passage), part.opens_document});
    part.opens_document = false;
  }
}

}  // namespace intibah
