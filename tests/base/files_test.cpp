#include "base/files.h"

#include "tests/scratch.h"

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
  fs::create_symlink("/dev/full", partial_path(path));
  EXPECT_THAT([&] { write_file(path, "new"); }, refuses("No space left on device. Free some"));
  EXPECT_EQ(read_file(path), "old");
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
    const FolderLock first(scratch / "run");
    EXPECT_THAT([&] { const FolderLock second(scratch / "run"); }, refuses("in use"));
  }
  EXPECT_NO_THROW(const FolderLock later(scratch / "run"));
}

}  // namespace
}  // namespace intibah
