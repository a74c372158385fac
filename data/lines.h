#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "data/bytes.h"

struct UConverter;

namespace intibah {

// The longest line or row, which bounds the readers' memory.
inline constexpr size_t kLongestLine = 64 << 20;

// The lines of a file, or of standard input for "-", decompressed and decoded to UTF-8. A line ends
// at LF, CRLF or CR. Every failure is a UserError.
class LineReader {
 public:
  LineReader(const fs::path& path, std::string encoding);
  LineReader(const LineReader&) = delete;
  LineReader& operator=(const LineReader&) = delete;

  // The next line without its ending, valid until either is called again.
  std::optional<std::string_view> next();
  std::optional<std::string_view> peek();

  // A megabyte or so of the text that has not been taken, or all of it. It may end inside a line.
  std::string_view ahead();
  // Takes that many bytes of ahead(), for a format whose lines may be of any length.
  void skip(size_t bytes);

  const std::string& name() const { return bytes_.name(); }  // For messages.
  int64_t number() const { return number_; }                 // Of the last line taken, from 1.
  int64_t bytes_read() const;  // About how many of the file's own the text taken came from.

 private:
  using Converter = std::shared_ptr<UConverter>;

  void read_block();
  void choose_encoding(std::string_view& first_block);
  void decode(std::string_view block);

  ByteReader bytes_;
  std::string encoding_;
  Converter from_;
  Converter to_;
  // Where ICU keeps characters on their way between the two converters.
  std::u16string pivot_ = std::u16string(1024, 0);
  char16_t* pivot_read_ = pivot_.data();
  char16_t* pivot_write_ = pivot_.data();
  int64_t bytes_decoded_ = 0;
  int64_t text_bytes_ = 0;  // That decoding has given.
  bool ended_ = false;
  std::string text_;
  size_t start_ = 0;  // Of the next line in text_.
  int64_t number_ = 0;
};

// Whether valid UTF-8 holds only white space and invisible characters.
bool is_blank(std::string_view text);

}  // namespace intibah
