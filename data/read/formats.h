#pragma once

#include <re2/re2.h>

#include <fstream>
#include <memory>
#include <span>

#include "base/terminal.h"
#include "data/read/read.h"

struct UConverter;

// What the readers have in common. Every failure is a UserError that names the file.
namespace intibah {

// The longest line or row, which bounds the readers' memory.
inline constexpr size_t kLongestLine = 64 << 20;

// The lower-case extension that names a file's format: ".csv" for "A.CSV.gz".
std::string format_extension(const fs::path& path);

// The bytes of a file, or of standard input for "-". They are unpacked if its name ends in .gz,
// .bz2, .xz or .zst.
class ByteReader {
 public:
  explicit ByteReader(const fs::path& path);

  std::string next();  // A block, which is empty only at the end.
  const std::string& name() const { return name_; }
  int64_t bytes_read() const { return bytes_read_; }  // Before unpacking.

  enum class State : uint8_t { going, ended, damaged };
  // Unpacks some of one member of an archive, and moves the starts of `in` and `out` past its work.
  using Unpacker = std::function<State(std::span<char>& in, std::span<char>& out)>;

 private:
  std::string read_block();

  std::string name_;
  std::ifstream file_;  // Not open for standard input.
  int64_t bytes_read_ = 0;
  Unpacker (*start_member_)();  // Null for a file that is not compressed.
  Unpacker member_;
  std::string packed_;
  std::span<char> unread_;  // Of packed_.
};

// Decodes a file to UTF-8, with LF in place of CRLF and CR.
class LineReader {
 public:
  LineReader(const fs::path& path, std::string encoding);

  // The next line without its ending. It is valid until the next call.
  std::optional<std::string_view> next();
  std::optional<std::string_view> peek();

  // A megabyte or so of the text that has not been taken, or all of it. It may end inside a line.
  std::string_view ahead();
  void skip(size_t bytes);  // Takes that much of ahead().

  const std::string& name() const { return bytes_.name(); }
  int64_t bytes_read() const { return bytes_.bytes_read(); }
  int64_t number() const { return number_; }  // Of the last line taken, from 1.

 private:
  void read_block();
  void choose_encoding(std::string_view& first_block);

  ByteReader bytes_;
  std::string encoding_;
  std::shared_ptr<UConverter> from_, to_;
  // Where ICU keeps characters on their way between the two converters.
  std::u16string pivot_ = std::u16string(1024, 0);
  char16_t *pivot_read_ = pivot_.data(), *pivot_write_ = pivot_.data();
  int64_t bytes_decoded_ = 0, number_ = 0;
  bool ended_ = false, after_cr_ = false;
  std::string text_;
  size_t start_ = 0;  // Of the next line in text_.
};

// Thrown, before any row with text, for a table that lacks the fields.
class NoTextField : public UserError {
 public:
  using UserError::UserError;
};

struct Row {
  Strings values;    // One for each wanted field. It is empty if that is missing or null.
  int64_t position;  // Its line, or its number in a file that has no lines.
  Columns columns;   // All of them, if the query keeps columns.
};

// What to take from a table.
struct TableQuery {
  Strings wanted;
  bool keeps_columns;
  // Is called with the names that the table has, and may throw. `advice` ends its message.
  std::function<void(const Strings& names, const std::string& file, std::string_view advice)> check;
  std::function<void(Row)> visit;
};

// The rows are the items of an array, or objects that follow one another, as in JSON Lines. A
// wanted field may be nested, as "a.b", and the strings of a list are joined by line breaks.
// Returns how many halves of characters it replaced by U+FFFD.
int64_t read_json(LineReader& lines, const TableQuery& query);
// With a `delimiter` of 0, it is `usual` unless the first row shows another. If the wanted fields
// are numbers, the first row is no header.
void read_csv(LineReader& lines, char delimiter, char usual, const TableQuery& query);
// Parquet, or Arrow's own format. Keeps `bytes_read` up to date, by an estimate.
void read_columnar(const fs::path& path, Format format, const TableQuery& query,
                   int64_t& bytes_read);

// With characters in place of HTML's usual escapes, such as &quot; and &#91;.
std::string unescaped(std::string_view text);
// Such an escape. Its first group is what lies between & and the semicolon.
inline constexpr const char* kEscapePattern =
    "&(amp|lt|gt|quot|apos|nbsp|[lr]aquo|[lr][sd]quo|[mn]dash|hellip|rlm|lrm"
    "|#0*[1-9][0-9]{0,5}|#[xX]0*[1-9a-fA-F][[:xdigit:]]{0,4});";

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

// What a web page, a document, a workbook or an archive is, and what to do with it, which the
// advice calls `name`. It is empty for any other path.
std::string conversion_for(const fs::path& path, const std::string& name);

// The text as it must be typed in a shell.
std::string shell_word(const std::string& text);
// The flag that chooses a table's most Arabic column, or "" if none is found.
std::string field_flag(const fs::path& path, const ReadSettings& settings, Format format);
// The flags that read that column from a file that was taken for text, or "" if none do.
std::string table_flags(const fs::path& path, ReadSettings settings);

// It is below zero if under two thirds of the characters, spaces aside, are Arabic.
int64_t arabic_lead(std::string_view text);

struct Input {
  fs::path path;
  bool named;  // By the user, not found in a folder.
  int64_t bytes;
  Split split = Split::train;
};

// The files to read, given files, folders and "-". It names those that it leaves out, and adds them
// to `counts`. Throws UserError if one cannot be opened.
std::vector<Input> list_files(const Strings& paths, const ReadSettings& settings,
                              ReadCounts& counts);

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

  int64_t bytes_read() const { return lines_ ? lines_->bytes_read() : columnar_bytes_; }
  // For messages. A position is "line 7", or "row 7" in a file that has no lines.
  std::string name() const { return lines_ ? lines_->name() : path_.string(); }
  std::string position(int64_t row) const {
    return std::format("{} {}", lines_ ? "line" : "row", row);
  }

 private:
  fs::path path_;
  Format format_;
  char delimiter_;                     // 0 if none was given.
  std::unique_ptr<LineReader> lines_;  // Parquet and Arrow have none.
  int64_t columnar_bytes_ = 0;
};

// Does what --unescape and --remove ask, in that order.
class LineCleaner {
 public:
  // Throws UsageError for a pattern that RE2 does not take.
  explicit LineCleaner(const ReadSettings& settings);

  bool is_idle() const { return patterns_.empty() && !unescapes_; }
  std::string clean(std::string_view line) const;

 private:
  std::vector<std::shared_ptr<const RE2>> patterns_;
  bool unescapes_;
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
  LineCleaner cleaner_;
  std::function<void(Part)> visit_;
  bool blank_line_ends_ = false;  // In plain text, until a separator is seen.
  Part part_;
  std::string gap_;  // Line ends and blank lines, which count only if the document goes on.
};

// Notices text that is probably not what its owner means to use: text that is not Arabic, a table,
// markup, Persian letters, or lam and alef swapped. It judges each file by a sample of its lines,
// and then all the files together, since one may be too short to tell anything.
class InputWarnings {
 public:
  explicit InputWarnings(ReadSettings settings);
  void see(std::string_view text);
  void end_file(const fs::path& path, bool is_table);
  void warn_of_all() const;  // Once for each cure, with its files and an example.

 private:
  struct Evidence {
    int64_t lines = 0;  // That show the sign.
    std::string example;
    Strings files;
    int64_t most_in_a_file = 0;
  };
  ReadSettings settings_;
  std::vector<Evidence> in_file_;  // For each sign, in the file that is being read.
  int64_t texts_ = 0, bytes_ = 0, lines_ = 0, arabic_lead_ = 0;  // Of that file too.
  std::map<std::pair<size_t, std::string>, Evidence> found_;     // By sign and cure.
  int64_t all_lines_ = 0;
};

}  // namespace intibah
