// Parquet, and Arrow's own format, which Hugging Face's save_to_disk writes.
#include <arrow/array.h>
#include <arrow/extension_type.h>
#include <arrow/io/file.h>
#include <arrow/ipc/reader.h>
#include <arrow/scalar.h>
#include <parquet/arrow/reader.h>

#include "base/utf8.h"
#include "data/read/formats.h"

namespace intibah {
namespace {

using Cells = std::map<std::string, std::string>;  // By name.

void check_status(const arrow::Status& status) {
  if (!status.ok()) throw parquet::ParquetException(status.message());
}

template <typename Value>
Value checked(arrow::Result<Value> result) {
  check_status(result.status());
  return std::move(result).ValueUnsafe();
}

// A table's innermost fields, in the order of Parquet's columns. A list adds nothing to a name.
struct Leaves {
  Strings names;
  std::vector<int> columns;  // The outermost field that each lies in.
  std::vector<bool> hold_strings;

  explicit Leaves(const arrow::Schema& schema) {
    for (int column = 0; column < schema.num_fields(); ++column)
      add(*schema.field(column)->type(), schema.field(column)->name(), column);
  }

  void add(const arrow::DataType& type, const std::string& name, int column) {
    if (const auto* extension = dynamic_cast<const arrow::ExtensionType*>(&type))
      return add(*extension->storage_type(), name, column);
    if (const auto* dictionary = dynamic_cast<const arrow::DictionaryType*>(&type))
      return add(*dictionary->value_type(), name, column);
    for (const auto& field : type.fields())
      add(*field->type(), type.id() == arrow::Type::STRUCT ? name + '.' + field->name() : name,
          column);
    if (arrow::is_nested(type.id())) return;
    names.push_back(name);
    columns.push_back(column);
    hold_strings.push_back(arrow::is_base_binary_like(type.id()) ||
                           arrow::is_binary_view_like(type.id()));
  }
};

// Adds the text of each leaf in `value` to its cell. The items of a list are joined by line breaks.
void gather_cells(const arrow::Scalar& value, const std::string& name, Cells& cells) {
  if (!value.is_valid) return;
  if (const auto* list = dynamic_cast<const arrow::BaseListScalar*>(&value)) {
    for (int64_t i = 0; i < list->value->length(); ++i)
      gather_cells(*checked(list->value->GetScalar(i)), name, cells);
  } else if (const auto* fields = dynamic_cast<const arrow::StructScalar*>(&value)) {
    for (int i = 0; i < value.type->num_fields(); ++i)
      gather_cells(*fields->value[i], name + '.' + value.type->field(i)->name(), cells);
  } else if (const auto* coded = dynamic_cast<const arrow::DictionaryScalar*>(&value)) {
    gather_cells(*checked(coded->GetEncodedValue()), name, cells);
  } else if (const auto* extension = dynamic_cast<const arrow::ExtensionScalar*>(&value)) {
    gather_cells(*extension->value, name, cells);
  } else if (std::string& cell = cells[name]; cell.size() <= kLongestLine) {
    const auto* bytes = dynamic_cast<const arrow::BaseBinaryScalar*>(&value);
    if (!cell.empty()) cell += '\n';
    cell += bytes != nullptr ? bytes->value->ToString() : value.ToString();
  }
}

// Hands on the rows of a table's batches.
class BatchRows {
 public:
  BatchRows(const arrow::Schema& schema, const TableQuery& query, std::string file)
      : leaves_(schema),
        keeps_columns_(query.keeps_columns),
        visit_(query.visit),
        file_(std::move(file)) {
    Strings names = column_numbers(leaves_.names.size(), query.wanted);
    if (names.empty() || std::ranges::count(leaves_.names, query.wanted[0]) > 0)
      names = leaves_.names;
    query.check(names, file_, "");
    wanted_ = find_fields(names, query.wanted, file_);
    for (int leaf = 0; leaf < std::ssize(names); ++leaf) {
      const bool is_wanted = std::ranges::count(wanted_, leaf) > 0;
      if (is_wanted && !leaves_.hold_strings[leaf]) {
        throw UserError("{}: \"{}\" does not hold strings. Choose another with --field.", file_,
                        names[leaf]);
      }
      if (!is_wanted && !keeps_columns_) continue;
      needed_leaves.push_back(leaf);
      needed_columns.insert(leaves_.columns[leaf]);
    }
  }

  void read(const arrow::RecordBatch& batch) {
    for (int64_t i = 0; i < batch.num_rows(); ++i) {
      Cells cells;
      for (int column = 0; column < batch.num_columns(); ++column)
        gather_cells(*checked(batch.column(column)->GetScalar(i)), batch.column_name(column),
                     cells);
      Row row{.position = ++count};
      for (const int64_t leaf : wanted_)
        row.values.push_back(leaf < 0 ? "" : text_of(cells[leaves_.names[leaf]]));
      for (const std::string& name : leaves_.names) {
        // The bytes of a picture or a sound have no place in a table of results.
        if (keeps_columns_ && valid_utf8_length(cells[name]) == cells[name].size())
          row.columns.emplace_back(name, cells[name]);
      }
      visit_(std::move(row));
    }
  }

  std::vector<int> needed_leaves;
  std::set<int> needed_columns;
  int64_t count = 0;

 private:
  std::string text_of(const std::string& cell) const {
    if (cell.size() > kLongestLine) {
      throw UserError("{}, row {}: over the limit of {} MiB for a row. Break it into rows.", file_,
                      count, kLongestLine >> 20);
    }
    if (const size_t valid = valid_utf8_length(cell); valid < cell.size()) {
      throw UserError("{}, row {}: not valid UTF-8 at byte {}. Write the table again as UTF-8.",
                      file_, count, valid);
    }
    return cell;
  }

  Leaves leaves_;
  bool keeps_columns_;
  std::function<void(Row)> visit_;
  std::string file_;
  std::vector<int64_t> wanted_;  // Their leaves, or -1.
};

void read_parquet(const fs::path& path, const TableQuery& query, int64_t& bytes_read) {
  parquet::ReaderProperties pages;
  pages.enable_buffered_stream();  // A page at a time, however large a row group is.
  pages.set_page_checksum_verification(true);
  parquet::ArrowReaderProperties batches;
  batches.set_pre_buffer(false);
  batches.set_batch_size(16);  // A row may be a whole book.
  parquet::arrow::FileReaderBuilder builder;
  check_status(builder.OpenFile(path, /*memory_map=*/false, pages));
  const auto file = checked(builder.properties(batches)->Build());
  std::shared_ptr<arrow::Schema> schema;
  check_status(file->GetSchema(&schema));
  BatchRows rows(*schema, query, path);
  const int64_t all_rows = file->parquet_reader()->metadata()->num_rows();
  const double row_bytes = fs::file_size(path) / std::max<double>(1, all_rows);
  for (int group = 0; group < file->num_row_groups(); ++group) {
    const auto reader = checked(file->GetRecordBatchReader({group}, rows.needed_leaves));
    while (const auto batch = checked(reader->Next())) {
      rows.read(*batch);
      bytes_read = static_cast<int64_t>(rows.count * row_bytes);
    }
  }
  if (rows.count != all_rows) throw parquet::ParquetException("a column ends early");
}

// Hugging Face writes Arrow's stream format, and most others its file format.
void read_arrow(const fs::path& path, const TableQuery& query, int64_t& bytes_read) {
  const auto file = checked(arrow::io::ReadableFile::Open(path));
  const auto read = [](BatchRows& rows, const arrow::RecordBatch& batch) {
    check_status(batch.ValidateFull());  // The readers trust the file's offsets.
    rows.read(
        *checked(batch.SelectColumns({rows.needed_columns.begin(), rows.needed_columns.end()})));
  };
  if (checked(file->ReadAt(0, 6))->ToString() == "ARROW1") {
    const auto reader = checked(arrow::ipc::RecordBatchFileReader::Open(file));
    BatchRows rows(*reader->schema(), query, path);
    for (int n = 0; n < reader->num_record_batches(); ++n) {
      read(rows, *checked(reader->ReadRecordBatch(n)));
      bytes_read = checked(file->GetSize()) / reader->num_record_batches() * (n + 1);
    }
    return;
  }
  check_status(file->Seek(0));
  const auto reader = checked(arrow::ipc::RecordBatchStreamReader::Open(file));
  BatchRows rows(*reader->schema(), query, path);
  while (const auto batch = checked(reader->Next())) {
    read(rows, *batch);
    bytes_read = checked(file->Tell());
  }
}

}  // namespace

void read_columnar(const fs::path& path, Format format, const TableQuery& query,
                   int64_t& bytes_read) try {
  (format == Format::parquet ? read_parquet : read_arrow)(path, query, bytes_read);
} catch (const parquet::ParquetException& error) {
  throw UserError("cannot read {} as {} ({}). Check that it was downloaded whole.", path.string(),
                  format == Format::parquet ? "Parquet" : "Arrow", error.what());
}

}  // namespace intibah
