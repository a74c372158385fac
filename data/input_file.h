#pragma once

#include "data/documents.h"
#include "data/tables.h"

namespace intibah {

// As the name tells it, or `automatic` if it does not.
Format format_of(const fs::path& path);
// As the start of the text tells it, or `automatic` if it does not.
Format format_by_content(LineReader& lines);

// One open file, or standard input for "-", which holds either lines of text or a table.
class InputFile {
 public:
  InputFile(const fs::path& path, const ReadSettings& settings);

  Format format() const { return format_; }
  bool is_table() const {
    return format_ != Format::text && format_ != Format::wiki && format_ != Format::openiti;
  }
  bool is_spreadsheet() const { return format_ == Format::csv || format_ == Format::tsv; }
  // Returns how many halves of characters it replaced.
  int64_t read_table(const TableQuery& query);
  LineReader& lines() { return *lines_; }  // Of text.

  double share() const;  // How much has been read.
  // For messages. A place is "line 7", or "row 7" in a file that has no lines.
  std::string name() const { return lines_ ? lines_->name() : path_.string(); }
  std::string place(int64_t row) const {
    return std::format("{} {}", lines_ ? "line" : "row", row);
  }

 private:
  fs::path path_;
  Format format_;
  char delimiter_;                     // 0 if none was given.
  std::unique_ptr<LineReader> lines_;  // Parquet has none.
  double parquet_share_ = 0;
};

}  // namespace intibah
