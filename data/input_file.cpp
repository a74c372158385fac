#include "data/input_file.h"

#include <map>

namespace intibah {
namespace {

// For standard input, and a named file whose extension says nothing.
Format format_by_content(LineReader& lines, const ReadSettings& settings) {
  while (is_blank(lines.peek().value_or("end"))) lines.next();
  if (is_json_object(lines.peek().value_or(""))) return Format::json_lines;
  if (settings.fields.empty()) return Format::text;
  throw UserError(
      "--field was given, but {} is not JSON Lines. If it is a table, save it as .csv or .tsv; "
      "if it is plain text, as .txt.",
      lines.name());
}

}  // namespace

Format format_of(const fs::path& path) {
  static const std::map<std::string, Format> formats{
      {".txt", Format::text},          {".text", Format::text},
      {".md", Format::text},           {".markdown", Format::text},
      {".jsonl", Format::json_lines},  {".json", Format::json_lines},
      {".ndjson", Format::json_lines}, {".csv", Format::csv},
      {".tsv", Format::tsv},           {".parquet", Format::parquet}};
  const auto found = formats.find(format_extension(path));
  return found == formats.end() ? Format::unknown : found->second;
}

InputFile::InputFile(const fs::path& path, const ReadSettings& settings)
    : path_(path), format_(format_of(path)) {
  if (format_ == Format::parquet) return;
  lines_ = std::make_unique<LineReader>(path, settings.encoding);
  if (format_ == Format::unknown) format_ = format_by_content(*lines_, settings);
}

void InputFile::read_table(const TableQuery& query) {
  if (format_ == Format::parquet) {
    read_parquet(path_, query, parquet_share_);
  } else if (format_ == Format::json_lines) {
    read_json_lines(*lines_, query);
  } else {
    read_delimited(*lines_, format_ == Format::csv ? ',' : '\t', query);
  }
}

double InputFile::share() const {
  if (!lines_) return parquet_share_;
  if (path_ == "-" || !fs::is_regular_file(path_)) return 0;
  return static_cast<double>(lines_->bytes_read()) / std::max<double>(1, fs::file_size(path_));
}

}  // namespace intibah
