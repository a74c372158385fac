#pragma once

#include <fstream>
#include <memory>
#include <span>

#include "data/read/read.h"

struct UConverter;

// From a file to its lines, in UTF-8. Every failure is a UserError that names the file.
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

}  // namespace intibah
