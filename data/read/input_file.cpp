// Opens a file in the right format, and finds the fields of a table.
#include <absl/strings/ascii.h>
#include <absl/strings/match.h>

#include "base/utf8.h"
#include "data/read/formats.h"

namespace intibah {
namespace {

char parse_delimiter(const std::string& text) {
  if (text.empty()) return 0;
  if (text == "\\t" || text == "tab") return '\t';
  if (text.size() == 1 && std::string_view("\"\r\n").find(text[0]) == std::string_view::npos)
    return text[0];
  throw UsageError("--delimiter takes one ASCII character or tab, not '{}'.", text);
}

// Of a file whose name says only that it is text, or says nothing.
Format settle_format(Format by_name, LineReader& lines, const ReadSettings& settings) {
  const Format seen = format_by_content(lines.ahead());
  if (seen == Format::wiki || seen == Format::openiti) return seen;
  if (by_name == Format::text) return by_name;
  if (seen == Format::json) return seen;
  if (!settings.delimiter.empty()) return Format::csv;
  if (settings.fields.empty()) return Format::text;
  throw UserError(
      "--field was given, but {} is not JSON. If it is a table, pass --format csv or tsv; if it is "
      "plain text, --format text.",
      lines.name());
}

int64_t find_field(const Strings& names, const std::string& wanted, const std::string& file) {
  if (std::ranges::count(names, wanted) == 1) {
    return std::ranges::find(names, wanted) - names.begin();
  }
  const auto matches = [&](const std::string& name) { return is_same_name(name, wanted); };
  if (std::ranges::count_if(names, matches) > 1) {
    throw UserError("{} has several fields named \"{}\". Rename all but one.", file, wanted);
  }
  const auto found = std::ranges::find_if(names, matches);
  return found == names.end() ? -1 : found - names.begin();
}

}  // namespace

Format format_of(const fs::path& path) {
  static const std::map<std::string, Format> formats{
      {".txt", Format::text},        {".text", Format::text},   {".md", Format::text},
      {".markdown", Format::text},   {".jsonl", Format::jsonl}, {".json", Format::json},
      {".ndjson", Format::jsonl},    {".csv", Format::csv},     {".tsv", Format::tsv},
      {".parquet", Format::parquet}, {".arrow", Format::arrow}};
  const auto found = formats.find(format_extension(path));
  return found == formats.end() ? Format::automatic : found->second;
}

std::string conversion_for(const fs::path& path, const std::string& name) {
  static const RE2 document(R"(\.(x?html?|docx|odt|epub))"), workbook(R"(\.(xlsx?|ods))"),
      tar(R"(\.(tar|tgz|tbz2|txz))"), archive(R"(\.(zip|7z|rar))");
  const std::string ending = format_extension(path);
  if (RE2::FullMatch(ending, document))
    return std::format("a document: convert it with pandoc {} -t plain --wrap=none -o {}",
                       shell_word(name), shell_word(name + ".txt"));
  if (RE2::FullMatch(ending, workbook))
    return "a workbook: save its sheet as CSV in UTF-8, from Excel or LibreOffice";
  if (RE2::FullMatch(ending, tar)) return "an archive: unpack it with tar -xf " + shell_word(name);
  return RE2::FullMatch(ending, archive) ? "an archive: unpack it first" : "";
}

Format format_by_content(std::string_view start) {
  static const RE2 wiki(R"(^\s*<doc [^\n]*>)"), openiti(R"(^\s*#+OpenITI#)"),
      json(R"(^\s*(\{ *"|\[\s*(\{\s*"|"([^"\\]|\\.)*"\s*,\s*")))");
  if (RE2::PartialMatch(start, wiki)) return Format::wiki;
  if (RE2::PartialMatch(start, openiti)) return Format::openiti;
  return RE2::PartialMatch(start, json) ? Format::json : Format::automatic;
}

InputFile::InputFile(const fs::path& path, const ReadSettings& settings)
    : path_(path),
      format_(settings.format == Format::automatic ? format_of(path) : settings.format),
      delimiter_(parse_delimiter(settings.delimiter)) {
  if (format_ == Format::parquet || format_ == Format::arrow) {
    if (path == "-")
      throw UsageError("Parquet and Arrow cannot be read from standard input. Name the file.");
    return;
  }
  // With --remove, the user is taking the markup out in a way of their own.
  const std::string kind = conversion_for(path, path);
  if (!kind.empty() && format_ == Format::automatic && settings.removals.empty())
    throw UserError("{} is {}", path.string(), kind);
  lines_ = std::make_unique<LineReader>(path, settings.encoding);
  if (settings.format != Format::automatic) return;
  if (format_ == Format::automatic || format_ == Format::text)
    format_ = settle_format(format_, *lines_, settings);
}

int64_t InputFile::read_table(const TableQuery& query) {
  if (format_ == Format::json || format_ == Format::jsonl) return read_json(*lines_, query);
  if (!lines_) {
    read_columnar(path_, format_, query, columnar_bytes_);
  } else {
    read_csv(*lines_, delimiter_, format_ == Format::csv ? ',' : '\t', query);
  }
  return 0;
}

std::vector<int64_t> find_fields(const Strings& names, const Strings& wanted,
                                 const std::string& file) {
  std::vector<int64_t> indices;
  for (const std::string& name : wanted) indices.push_back(find_field(names, name, file));
  return indices;
}

bool is_same_name(std::string_view first, std::string_view second) {
  return absl::EqualsIgnoreCase(absl::StripAsciiWhitespace(first),
                                absl::StripAsciiWhitespace(second));
}

Strings column_numbers(size_t count, const Strings& wanted) {
  Strings numbers;
  while (numbers.size() < count) numbers.push_back(std::to_string(numbers.size() + 1));
  const auto is_among = [&](const auto& name) { return std::ranges::count(numbers, name) > 0; };
  return std::ranges::all_of(wanted, is_among) ? numbers : Strings();
}

// Bounded, because a file with no header has whole documents for names.
std::string listed(const Strings& names, const char* between) {
  constexpr size_t kMost = 30;
  std::string list;
  for (size_t i = 0; i < std::min(names.size(), kMost); ++i) {
    const auto valid = std::string_view(names[i]).substr(0, valid_utf8_length(names[i]));
    list += std::format("{}\"{}\"", i > 0 ? between : "", utf8_prefix(valid, 60));
  }
  return names.empty() ? "none" : list + (names.size() > kMost ? " and more" : "");
}

}  // namespace intibah
