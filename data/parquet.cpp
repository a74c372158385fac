#include <parquet/column_scanner.h>
#include <parquet/exception.h>
#include <parquet/file_reader.h>

#include "data/tables.h"
#include "tokenizer/utf8.h"

namespace intibah {
namespace {

std::vector<int64_t> find_columns(const parquet::SchemaDescriptor& schema, const TableQuery& query,
                                  const std::string& file) {
  Fields names;
  for (int i = 0; i < schema.num_columns(); ++i) {
    names.push_back(schema.Column(i)->path()->ToDotString());
  }
  query.check(names, file, "");
  auto columns = find_fields(names, query.wanted, file);
  for (const int64_t index : columns) {
    if (index < 0) continue;
    const auto* column = schema.Column(static_cast<int>(index));
    if (column->physical_type() != parquet::Type::BYTE_ARRAY ||
        column->max_repetition_level() > 0) {
      throw UserError("{}: \"{}\" does not hold one string a row. Choose another with --field.",
                      file, names[index]);
    }
  }
  return columns;
}

std::string next_value(parquet::ByteArrayScanner& scanner, const std::string& file, int64_t row) {
  parquet::ByteArray value;
  bool is_null = false;
  if (!scanner.NextValue(&value, &is_null)) throw parquet::ParquetException("a column ends early");
  if (is_null) return "";
  if (value.len > kLongestLine) {
    throw UserError("{}, row {}: over the limit of {} MiB for a row. Break it into rows.", file,
                    row, kLongestLine >> 20);
  }
  std::string text(value.ptr, value.ptr + value.len);
  if (const size_t valid = valid_utf8_length(text); valid < text.size()) {
    throw UserError("{}, row {}: not valid UTF-8 at byte {}. Write the table again as UTF-8.", file,
                    row, valid);
  }
  return text;
}

}  // namespace

void read_parquet(const fs::path& path, const TableQuery& query, double& share) try {
  parquet::ReaderProperties properties;
  properties.enable_buffered_stream();  // A page at a time, however large a row group is.
  properties.set_page_checksum_verification(true);
  const auto file = parquet::ParquetFileReader::OpenFile(path, /*memory_map=*/false, properties);
  const auto columns = find_columns(*file->metadata()->schema(), query, path);
  int64_t row = 0;
  for (int index = 0; index < file->metadata()->num_row_groups(); ++index) {
    const auto group = file->RowGroup(index);
    std::vector<std::unique_ptr<parquet::ByteArrayScanner>> scanners;
    for (const int64_t column : columns) {
      auto& scanner = scanners.emplace_back();
      if (column >= 0) scanner = std::make_unique<parquet::ByteArrayScanner>(group->Column(column));
    }
    for (int64_t left = group->metadata()->num_rows(); left > 0; --left) {
      share = static_cast<double>(++row) / static_cast<double>(file->metadata()->num_rows());
      Fields values;
      for (const auto& scanner : scanners)
        values.push_back(scanner ? next_value(*scanner, path, row) : "");
      query.visit(std::move(values), row);
    }
  }
} catch (const parquet::ParquetException& error) {
  throw UserError("cannot read {} as Parquet ({}). Check that it was downloaded whole.",
                  path.string(), error.what());
}

}  // namespace intibah
