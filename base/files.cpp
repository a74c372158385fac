#include "base/files.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <system_error>

#include "base/terminal.h"

namespace intibah {
namespace {

void write_at(const Descriptor& file, int64_t offset, std::string_view bytes,
              const fs::path& path) {
  while (!bytes.empty()) {
    const ssize_t written = pwrite(file.get(), bytes.data(), bytes.size(), offset);
    if (written < 0) fail("write", path);
    bytes.remove_prefix(written);
    offset += written;
  }
}

// A link left under the partial name is removed, not written through. `path` is for the message.
Descriptor create_afresh(const fs::path& partial, const fs::path& path) {
  const fs::path folder = fs::absolute(partial).parent_path();
  if (access(folder.c_str(), W_OK) != 0) fail("write", path);
  unlink(partial.c_str());
  return {partial, O_WRONLY | O_CREAT | O_EXCL};
}

void rename_durably(const fs::path& from, const fs::path& to) {
  if (rename(from.c_str(), to.c_str()) != 0) fail("write", to);
  // The new name survives a power cut only once its folder is on disk too.
  const Descriptor folder(fs::absolute(to).parent_path(), O_RDONLY);
  if (fsync(folder.get()) != 0 && errno != EINVAL) fail("write", to);
}

}  // namespace

void fail(std::string_view action, const fs::path& path, int code) {
  const bool full = code == ENOSPC || code == EDQUOT || code == EFBIG;
  const bool denied = code == EACCES || code == EROFS || code == EPERM;
  throw UserError("cannot {} {}: {}.{}{}", action, path.string(),
                  std::generic_category().message(code),
                  full ? " Free some disk space and try again." : "",
                  denied ? " Check the permissions, or choose another folder." : "");
}

void check_format_version(int64_t version, const fs::path& path) {
  if (version > kFormatVersion) {
    throw FutureFormat(
        "{} has format version {}, and this Intibah reads up to {}. Upgrade Intibah.",
        path.string(), version, kFormatVersion);
  }
  if (version < 1) {
    throw UserError("{} is damaged: its format version is {}.", path.string(), version);
  }
}

Descriptor::Descriptor(const fs::path& path, int flags)
    : number_(open(path.c_str(), flags | O_CLOEXEC, 0666)) {
  if (number_ < 0) fail((flags & O_CREAT) != 0 ? "write" : "read", path);
}

Descriptor::~Descriptor() { close(number_); }

MappedFile::MappedFile(const fs::path& path) {
  const Descriptor file(path, O_RDONLY);
  struct stat status{};
  if (fstat(file.get(), &status) != 0) fail("read", path);
  if (S_ISDIR(status.st_mode)) fail("read", path, EISDIR);
  if (!S_ISREG(status.st_mode)) throw UserError("cannot read {}: not a plain file.", path.string());
  if (status.st_size == 0) return;
  void* start = mmap(nullptr, status.st_size, PROT_READ, MAP_PRIVATE, file.get(), 0);
  if (start == MAP_FAILED) fail("read", path);
  bytes_ = {static_cast<const char*>(start), static_cast<size_t>(status.st_size)};
}

MappedFile::~MappedFile() {
  if (!bytes_.empty()) munmap(const_cast<char*>(bytes_.data()), bytes_.size());
}

AtomicFile::AtomicFile(const fs::path& path) : AtomicFile(path, partial_path(path)) {}

AtomicFile::AtomicFile(fs::path path, fs::path partial)
    : path_(std::move(path)), partial_(std::move(partial)), file_(create_afresh(partial_, path_)) {}

AtomicFile::~AtomicFile() { unlink(partial_.c_str()); }

void AtomicFile::append(std::string_view bytes) {
  overwrite(size_, bytes);
  size_ += std::ssize(bytes);
}

void AtomicFile::overwrite(int64_t offset, std::string_view bytes) {
  write_at(file_, offset, bytes, path_);
}

void AtomicFile::commit() {
  if (fsync(file_.get()) != 0) fail("write", path_);
  rename_durably(partial_, path_);
}

Descriptor lock_folder(const fs::path& folder) {
  create_folder(folder);
  Descriptor file(folder / ".lock", O_RDWR | O_CREAT);
  if (flock(file.get(), LOCK_EX | LOCK_NB) == 0) return file;
  if (errno == ENOSYS || errno == ENOLCK || errno == EOPNOTSUPP) {  // As on some Lustre and NFS.
    warn(
        "the file system of {} has no locks, so nothing keeps a second process from writing there.",
        folder.string());
    return file;
  }
  if (errno != EWOULDBLOCK) fail("lock", folder);
  throw UserError("{} is in use by another Intibah process. Wait for it, or choose another folder.",
                  folder.string());
}

std::string read_file(const fs::path& path) { return std::string(MappedFile(path).bytes()); }

void write_file(const fs::path& path, std::string_view bytes) {
  AtomicFile file(path);
  file.append(bytes);
  file.commit();
}

void copy_file_into(const fs::path& folder, const fs::path& file) {
  write_file(folder / file.filename(), MappedFile(file).bytes());
}

void append_to_file(const fs::path& path, std::string_view bytes) {
  const Descriptor file(path, O_WRONLY | O_CREAT);
  write_at(file, lseek(file.get(), 0, SEEK_END), bytes, path);
}

void create_folder(const fs::path& folder) {
  std::error_code error;
  fs::create_directories(folder, error);
  if (error) fail("create the folder", folder, error.value());
}

void remove_files(const fs::path& folder, const std::vector<std::string>& names) {
  if (!fs::is_directory(fs::symlink_status(folder))) return;
  for (const std::string& name : names) {
    for (const fs::path& file : {folder / name, partial_path(folder / name)}) {
      if (unlink(file.c_str()) != 0 && errno != ENOENT) fail("remove", file);
    }
  }
  rmdir(folder.c_str());
}

fs::path real_path(const fs::path& path) {
  const fs::path real = fs::weakly_canonical(fs::absolute(path));
  return real.has_filename() ? real : real.parent_path();
}

bool is_inside(const fs::path& path, const fs::path& folder) {
  return *real_path(path).lexically_relative(real_path(folder)).begin() != "..";
}

fs::path partial_path(const fs::path& path) { return path.string() + ".partial"; }

void publish_partial(const fs::path& path) { rename_durably(partial_path(path), path); }

}  // namespace intibah
