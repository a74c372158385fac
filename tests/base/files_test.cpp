#include "base/files.h"

#include <dlfcn.h>
#include <sys/file.h>
#include <sys/resource.h>

#include <csignal>

#include "tests/scratch.h"

namespace {
int flock_error = 0;
}

// It stands in for the system's, so that a test can imitate a file system without locks.
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
extern "C" int flock(int file, int operation) noexcept(noexcept(flock(0, 0))) {
  errno = flock_error;
  return flock_error != 0
             ? -1
             : reinterpret_cast<int (*)(int, int)>(dlsym(RTLD_NEXT, "flock"))(file, operation);
}

namespace intibah {
namespace {

TEST(AtomicFile, LeavesTheOldContentsUntilCommitted) {
  const Scratch scratch;
  const auto path = scratch.write("file", "old");
  {
    AtomicFile abandoned(path);
    abandoned.append("new");
    EXPECT_EQ(read_file(path), "old");
  }
  EXPECT_EQ(read_file(path), "old");
  EXPECT_FALSE(fs::exists(partial_path(path)));
  write_file(path, "new");
  EXPECT_EQ(read_file(path), "new");
}

TEST(AtomicFile, KeepsTheOldContentsOnAFullDisk) {
  const Scratch scratch;
  const auto path = scratch.write("file", "old");
  rlimit before{};
  getrlimit(RLIMIT_FSIZE, &before);
  const rlimit full{2, before.rlim_max};
  std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &full);
  EXPECT_THAT([&] { write_file(path, "new"); }, refuses("Free some disk space"));
  setrlimit(RLIMIT_FSIZE, &before);
  EXPECT_EQ(read_file(path), "old");
}

TEST(AtomicFile, WritesThroughNoLink) {
  const Scratch scratch;
  const auto target = scratch.write("target", "mine");
  fs::create_symlink(target, scratch / "file");
  fs::create_symlink(target, partial_path(scratch / "file"));
  write_file(scratch / "file", "new");
  EXPECT_EQ(read_file(target), "mine");
}

TEST(Files, NameThePathAndTheReason) {
  const Scratch scratch;
  EXPECT_THAT([&] { read_file(scratch / "absent"); }, refuses("absent: No such file"));
  EXPECT_THAT([&] { read_file(scratch.path()); }, refuses("Is a directory"));
  const auto file = scratch.write("file", "");
  EXPECT_EQ(read_file(file), "");
  EXPECT_THAT([&] { create_folder(file / "folder"); }, refuses("cannot create the folder"));
}

TEST(FolderLock, AdmitsOneHolderAtATime) {
  const Scratch scratch;
  {
    const Descriptor first = lock_folder(scratch / "run");
    EXPECT_THAT([&] { const Descriptor second = lock_folder(scratch / "run"); }, refuses("in use"));
  }
  EXPECT_NO_THROW(const Descriptor later = lock_folder(scratch / "run"));
}

TEST(FolderLock, IsDoneWithoutWhereTheFileSystemHasNone) {
  const Scratch scratch;
  for (const int error : {ENOSYS, ENOLCK}) {
    flock_error = error;
    EXPECT_NO_THROW(const Descriptor lock = lock_folder(scratch / "run"));
  }
  flock_error = EIO;
  EXPECT_THAT([&] { const Descriptor lock = lock_folder(scratch / "run"); },
              refuses("cannot lock"));
  flock_error = 0;
}

}  // namespace
}  // namespace intibah
