#pragma once

#include <cerrno>
#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"

// Every failure here is a UserError that names the path and the system's reason.
namespace intibah {

namespace fs = std::filesystem;
using Strings = std::vector<std::string>;

// The version of everything that Intibah stores: models, checkpoints, configs and prepared data.
inline constexpr int64_t kFormatVersion = 3;

// A file from a later Intibah. It is not damaged, and must not be set aside as if it were.
class FutureFormat : public UserError {
 public:
  using UserError::UserError;
};

// Throws "cannot ACTION PATH", with the system's reason and what to do about it.
[[noreturn]] void fail(std::string_view action, const fs::path& path, int code = errno);

// Refuses a version that this program doesn't know. `path` is for the message.
void check_format_version(int64_t version, const fs::path& path);

// An open file, closed on destruction.
class Descriptor {
 public:
  Descriptor(const fs::path& path, int flags);
  Descriptor(const Descriptor&) = delete;
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor();
  int get() const { return number_; }

 private:
  int number_;
};

// A whole file, read-only, paged in on demand.
class MappedFile {
 public:
  explicit MappedFile(const fs::path& path);
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  ~MappedFile();
  std::string_view bytes() const { return bytes_; }

 private:
  std::string_view bytes_;
};

// A file that appears whole or not at all. It is written as PATH.partial, which commit() syncs and
// renames, and which is removed if commit() is never reached.
class AtomicFile {
 public:
  explicit AtomicFile(const fs::path& path);
  AtomicFile(fs::path path, fs::path partial);  // Under another name than PATH.partial.
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  ~AtomicFile();
  void append(std::string_view bytes);
  void overwrite(int64_t offset, std::string_view bytes);
  void commit();

 private:
  fs::path path_, partial_;
  Descriptor file_;
  int64_t size_ = 0;
};

// Keeps other processes from writing to a folder, which it creates. The lock lasts as long as the
// result, however the process ends.
[[nodiscard]] Descriptor lock_folder(const fs::path& folder);

std::string read_file(const fs::path& path);
void write_file(const fs::path& path, std::string_view bytes);      // Atomically.
void copy_file_into(const fs::path& folder, const fs::path& file);  // Atomically.
void append_to_file(const fs::path& path, std::string_view bytes);
void create_folder(const fs::path& folder);  // With its parents.

// Removes the named files and their partial forms, and then the folder if nothing else is in it.
void remove_files(const fs::path& folder, const std::vector<std::string>& names);

// Absolute, with every link followed. The path need not exist.
fs::path real_path(const fs::path& path);
// Whether `path` is `folder` or lies in it, with links followed.
bool is_inside(const fs::path& path, const fs::path& folder);

// Where a file or folder is built, and the rename that makes it real.
fs::path partial_path(const fs::path& path);
void publish_partial(const fs::path& path);

// The presets, pages and stories compiled into the program, by their path in the repository.
const std::map<std::string_view, std::string_view>& embedded_files();

}  // namespace intibah
