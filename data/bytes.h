#pragma once

#include <functional>
#include <memory>
#include <span>

#include "base/files.h"

namespace arrow::io {
class InputStream;
}

namespace intibah {

// The bytes of a file, or of standard input for "-". They are unpacked if its name ends in .gz,
// .bz2, .xz or .zst. Every failure is a UserError.
class ByteReader {
 public:
  explicit ByteReader(const fs::path& path);

  std::string_view next();  // A block, valid until the next call. It is empty only at the end.
  const std::string& name() const { return name_; }  // For messages.
  int64_t bytes_read() const;                        // Before unpacking.

  enum class State : uint8_t { going, ended, damaged };
  // Unpacks some of one member of an archive, and moves the starts of `in` and `out` past its work.
  using Unpacker = std::function<State(std::span<char>& in, std::span<char>& out)>;

 private:
  size_t read_into(std::string& block);

  std::string name_;
  std::shared_ptr<arrow::io::InputStream> file_;
  Unpacker (*start_member_)();  // Null for a file that is not compressed.
  Unpacker member_;
  std::string packed_, block_;
  std::span<char> unread_;  // Of packed_.
};

// The lower-case extension that names a file's format: ".csv" for "A.CSV.gz".
std::string format_extension(const fs::path& path);

}  // namespace intibah
