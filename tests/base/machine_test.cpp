#include "base/machine.h"

#include <cmath>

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

TEST(CpuQuota, IsTheLowestOfTheProcesssGroupAndItsParents) {
  const Scratch root;
  root.write("proc/self/cgroup", "0::/docker/a\n");
  root.write("sys/fs/cgroup/docker/a/cpu.max", "max 100000\n");
  EXPECT_EQ(cpu_quota(root.path()), INFINITY);
  root.write("sys/fs/cgroup/cpu.max", "450000 100000\n");
  EXPECT_EQ(cpu_quota(root.path()), 4.5);

  root.write("proc/self/cgroup", "3:cpuset:/other\n2:cpu,cpuacct:/job\n");
  root.write("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n");
  root.write("sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n");
  root.write("sys/fs/cgroup/cpu/job/cpu.cfs_quota_us", "100000\n");
  root.write("sys/fs/cgroup/cpu/job/cpu.cfs_period_us", "50000\n");
  EXPECT_EQ(cpu_quota(root.path()), 2);
}

}  // namespace
}  // namespace intibah
