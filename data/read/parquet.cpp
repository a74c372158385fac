#include <absl/strings/str_replace.h>
#include <parquet/column_scanner.h>
#include <parquet/exception.h>
#include <parquet/file_reader.h>

#include "base/utf8.h"
#include "data/read/formats.h"

namespace intibah {
namespace {

std::vector<int64_t> find_columns(const parquet::SchemaDescriptor& schema, const TableQuery& query,
                                  const std::string& file) {
  Strings names;
  for (int i = 0; i < schema.num_columns(); ++i) {
    // Parquet stores a list as two more levels, which are not part of the field's name.
    names.push_back(absl::StrReplaceAll(schema.Column(i)->path()->ToDotString(),
                                        {{".list.element", ""}, {".list.item", ""}}));
  }
  const Strings numbers = column_numbers(names.size(), query.wanted);
  if (!numbers.empty() && std::ranges::count(names, query.wanted[0]) == 0) names = numbers;
  query.check(names, file, "");
  auto columns = find_fields(names, query.wanted, file);
  for (const int64_t index : columns) {
    if (index < 0) continue;
    if (schema.Column(static_cast<int>(index))->physical_type() != parquet::Type::BYTE_ARRAY) {
      throw UserError("{}: \"{}\" does not hold strings. Choose another with --field.", file,
                      names[index]);
    }
  }
  return columns;
}

// A column's text, row by row. The strings of a list are joined by line breaks.
class StringColumn {
 public:
  explicit StringColumn(std::shared_ptr<parquet::ColumnReader> reader)
      : scanner_(std::move(reader)) {
    advance();
  }

  std::string next(const std::string& file, int64_t row) {
    if (ended_) throw parquet::ParquetException("a column ends early");
    std::string text;
    do {
      if (!is_null_ && text.size() + value_.len > kLongestLine) {
        throw UserError("{}, row {}: over the limit of {} MiB for a row. Break it into rows.", file,
                        row, kLongestLine >> 20);
      }
      if (!is_null_)
        text.append(text.empty() ? "" : "\n").append(value_.ptr, value_.ptr + value_.len);
      advance();
    } while (!ended_ && repetition_ > 0);  // A row's first value has level 0.
    if (const size_t valid = valid_utf8_length(text); valid < text.size()) {
      throw UserError("{}, row {}: not valid UTF-8 at byte {}. Write the table again as UTF-8.",
                      file, row, valid);
    }
    return text;
  }

 private:
  void advance() {
    int16_t definition = 0;
    ended_ = !scanner_.Next(&value_, &definition, &repetition_, &is_null_);
  }

  parquet::ByteArrayScanner scanner_;
  parquet::ByteArray value_;
  int16_t repetition_ = 0;
  bool is_null_ = false, ended_ = false;
};

}  // namespace

void read_parquet(const fs::path& path, const TableQuery& query, int64_t& bytes_read) try {
  parquet::ReaderProperties properties;
  properties.enable_buffered_stream();  // A page at a time, however large a row group is.
  properties.set_page_checksum_verification(true);
  const auto file = parquet::ParquetFileReader::OpenFile(path, /*memory_map=*/false, properties);
  const auto columns = find_columns(*file->metadata()->schema(), query, path);
  const double row_bytes = fs::file_size(path) / std::max<double>(1, file->metadata()->num_rows());
  int64_t row = 0;
  for (int index = 0; index < file->metadata()->num_row_groups(); ++index) {
    const auto group = file->RowGroup(index);
    std::vector<std::unique_ptr<StringColumn>> scanners;
    for (const int64_t column : columns) {
      auto& scanner = scanners.emplace_back();
      if (column >= 0) scanner = std::make_unique<StringColumn>(group->Column(column));
    }
    for (int64_t left = group->metadata()->num_rows(); left > 0; --left) {
      bytes_read = static_cast<int64_t>(++row * row_bytes);
      Strings values;
      for (const auto& scanner : scanners)
        values.push_back(scanner ? scanner->next(path, row) : "");
      query.visit(std::move(values), row);
    }
  }
} catch (const parquet::ParquetException& error) {
  throw UserError("cannot read {} as Parquet ({}). Check that it was downloaded whole.",
                  path.string(), error.what());
}

}  // namespace intibah
