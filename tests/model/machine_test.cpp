#include "model/fast/machine.h"

#include "tests/scratch.h"

namespace intibah {
namespace {

TEST(Memory, IsTheLowestLimitOfTheProcesssGroupAndItsParents) {
  const Scratch root;
  EXPECT_GT(memory_limit(root.path()), 1e8) << "with no groups, the computer's own";
  root.write("proc/self/cgroup", "0::/slurm/job/task\n");
  root.write("sys/fs/cgroup/memory.max", "9000\n");
  root.write("sys/fs/cgroup/slurm/job/memory.max", "5000\n");
  root.write("sys/fs/cgroup/slurm/job/task/memory.max", "max\n");
  root.write("sys/fs/cgroup/slurm/other/memory.max", "10\n");
  EXPECT_EQ(memory_limit(root.path()), 5000);

  root.write("proc/self/cgroup", "5:cpu,cpuacct:/slurm/other\n4:memory:/docker/a:b\n");
  root.write("sys/fs/cgroup/memory/docker/a:b/memory.limit_in_bytes", "700\n");
  EXPECT_EQ(memory_limit(root.path()), 700);
}

TEST(Precision, IsBfloat16ByDefaultOnlyWhereThatIsFasterAndNeverInTheReference) {
  EXPECT_EQ(default_precision(Kernels::fused, true), Precision::bfloat16);
  EXPECT_EQ(default_precision(Kernels::fused, false), Precision::float32);
  EXPECT_EQ(default_precision(Kernels::reference, true), Precision::float32);
}

}  // namespace
}  // namespace intibah
