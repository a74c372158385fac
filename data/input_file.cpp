#include "data/input_file.h"

#include <absl/strings/ascii.h>
#include <re2/re2.h>

#include <map>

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
  const Format seen = format_by_content(lines);
  const bool marked = seen == Format::wiki || seen == Format::openiti;
  if (marked && settings.version > 1) return seen;
  if (by_name == Format::text) return by_name;
  if (seen == Format::jsonl || (seen == Format::json && settings.version > 1)) return seen;
  if (!settings.delimiter.empty()) return Format::csv;
  if (settings.fields.empty()) return Format::text;
  throw UserError(
      "--field was given, but {} is not JSON. If it is a table, pass --format csv or tsv; if it is "
      "plain text, --format text.",
      lines.name());
}

}  // namespace

Format format_of(const fs::path& path) {
  static const std::map<std::string, Format> formats{
      {".txt", Format::text},       {".text", Format::text},   {".md", Format::text},
      {".markdown", Format::text},  {".jsonl", Format::jsonl}, {".json", Format::json},
      {".ndjson", Format::jsonl},   {".csv", Format::csv},     {".tsv", Format::tsv},
      {".parquet", Format::parquet}};
  const auto found = formats.find(format_extension(path));
  return found == formats.end() ? Format::automatic : found->second;
}

Format format_by_content(LineReader& lines) {
  static const RE2 wiki(R"(^\s*<doc [^\n]*>)"), openiti(R"(^\s*#+OpenITI#)"),
      array(R"(^\s*\[\s*(\{\s*"|"([^"\\]|\\.)*"\s*,\s*"))");
  const std::string_view start = lines.ahead();
  if (RE2::PartialMatch(start, wiki)) return Format::wiki;
  if (RE2::PartialMatch(start, openiti)) return Format::openiti;
  if (RE2::PartialMatch(start, array)) return Format::json;
  if (!absl::StripLeadingAsciiWhitespace(start).starts_with('{')) return Format::automatic;
  while (is_blank(lines.peek().value_or("end"))) lines.next();
  return is_json_object(lines.peek().value_or("")) ? Format::jsonl : Format::automatic;
}

InputFile::InputFile(const fs::path& path, const ReadSettings& settings)
    : path_(path),
      format_(settings.format == Format::automatic ? format_of(path) : settings.format),
      delimiter_(parse_delimiter(settings.delimiter)) {
  if (format_ == Format::parquet) {
    if (path == "-") throw UsageError("Parquet cannot be read from standard input. Name the file.");
    return;
  }
  lines_ = std::make_unique<LineReader>(path, settings.encoding);
  if (settings.format != Format::automatic) return;
  if (format_ == Format::json && settings.version == 1) format_ = Format::jsonl;
  if (format_ == Format::automatic || format_ == Format::text)
    format_ = settle_format(format_, *lines_, settings);
}

int64_t InputFile::read_table(const TableQuery& query) {
  if (format_ == Format::jsonl) return read_json_lines(*lines_, query);
  if (format_ == Format::json) return read_json(*lines_, query);
  if (format_ == Format::parquet) {
    read_parquet(path_, query, parquet_share_);
  } else {
    read_delimited(*lines_, delimiter_, format_ == Format::csv ? ',' : '\t', query);
  }
  return 0;
}

double InputFile::share() const {
  if (!lines_) return parquet_share_;
  if (path_ == "-" || !fs::is_regular_file(path_)) return 0;
  return static_cast<double>(lines_->bytes_read()) / std::max<double>(1, fs::file_size(path_));
}

}  // namespace intibah
