#pragma once

#include <re2/re2.h>

#include "base/terminal.h"
#include "data/read/lines.h"

// What the readers of the formats have in common.
namespace intibah {

// Thrown, before any row with text, for a table that lacks the fields.
class NoTextField : public UserError {
 public:
  using UserError::UserError;
};

// What to take from a table.
struct TableQuery {
  Strings wanted;
  // Is called with the names that the table has, and throws if they will not do. `advice` ends its
  // message.
  std::function<void(const Strings& names, const std::string& file, std::string_view advice)> check;
  // Is called with every row: a value for each wanted field, which is empty if it is missing or
  // null, and the row's line or number.
  std::function<void(Strings values, int64_t row)> visit;
};

// The rows are the items of an array, or objects that follow one another, as in JSON Lines. A
// wanted field may be nested, as "a.b", and the strings of a list are joined by line breaks.
// Returns how many halves of characters it replaced by U+FFFD.
int64_t read_json(LineReader& lines, const TableQuery& query);
// With a `delimiter` of 0, it is `usual` unless the first row shows another. If the wanted fields
// are numbers, the first row is no header.
void read_csv(LineReader& lines, char delimiter, char usual, const TableQuery& query);
// Keeps `bytes_read` up to date, by an estimate.
void read_parquet(const fs::path& path, const TableQuery& query, int64_t& bytes_read);

// Where each of `wanted` is among `names`, or -1. Letter case and outer spaces only decide between
// otherwise equal names.
std::vector<int64_t> find_fields(const Strings& names, const Strings& wanted,
                                 const std::string& file);

// Whether two names are the same but for letter case and outer spaces.
bool is_same_name(std::string_view first, std::string_view second);

// "1" to `count`, if each of `wanted` is among them. Otherwise none.
Strings column_numbers(size_t count, const Strings& wanted);

// Some of the names, in quotes, for a message.
std::string listed(const Strings& names, const char* between = ", ");

// As the name tells it, or `automatic` if it does not.
Format format_of(const fs::path& path);
// As the start of the text tells it, or `automatic` if it does not.
Format format_by_content(std::string_view start);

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

  int64_t bytes_read() const { return lines_ ? lines_->bytes_read() : parquet_bytes_; }
  // For messages. A position is "line 7", or "row 7" in a file that has no lines.
  std::string name() const { return lines_ ? lines_->name() : path_.string(); }
  std::string position(int64_t row) const {
    return std::format("{} {}", lines_ ? "line" : "row", row);
  }

 private:
  fs::path path_;
  Format format_;
  char delimiter_;                     // 0 if none was given.
  std::unique_ptr<LineReader> lines_;  // Parquet has none.
  int64_t parquet_bytes_ = 0;
};

// Deletes the matches of the user's regular expressions.
class Remover {
 public:
  // Throws UsageError for a pattern that RE2 does not take.
  explicit Remover(const Strings& patterns);

  bool is_idle() const { return patterns_.empty(); }
  std::string clean(std::string_view line) const;

 private:
  std::vector<std::shared_ptr<const RE2>> patterns_;
};

// Gathers lines into documents, as --split-on, --separator and --remove ask, and hands those over
// in parts.
class DocumentBuilder {
 public:
  DocumentBuilder(const ReadSettings& settings, std::function<void(Part)> visit);

  void read(LineReader& lines, Format format);
  void add_row(std::string text);  // One document, but for the separators in it.

 private:
  void read_openiti(LineReader& lines);
  void add_line(std::string_view line);
  void add_text(std::string_view text);  // A line, or what separators leave of one.
  void end_document();
  void hand_over(Part part);
  bool has_separator(std::string_view text) const;

  SplitOn split_on_;
  std::string separator_;
  Remover remover_;
  std::function<void(Part)> visit_;
  bool blank_line_ends_ = false;  // In plain text, until a separator is seen.
  Part part_;
  std::string gap_;  // Line ends and blank lines, which count only if the document goes on.
};

// Notices text that is probably not what its owner means to train on: a table, time stamps, markup,
// mojibake, or lam and alef swapped. It judges each file by a sample of its lines.
class Doubts {
 public:
  Doubts();
  void see(std::string_view text);
  void end_file(const std::string& name, bool is_table);
  void warn_of_all() const;  // Once for each kind, with its files and an example.

 private:
  struct Kind {
    int64_t lines = 0;  // These two are of the file that is being read.
    std::string line;
    Strings files;
    std::string example;
  };
  std::vector<Kind> kinds_;
  int64_t texts_ = 0, bytes_ = 0, lines_ = 0;  // Of that file too.
};

// The first few, and how many more there are.
std::string some_of(const Strings& paths);

}  // namespace intibah
