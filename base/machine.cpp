#include "base/machine.h"

#include <unistd.h>

#include <charconv>
#include <cmath>
#include <fstream>

#ifdef __GLIBC__
#include <malloc.h>
#endif

namespace intibah {
namespace {

// The folders of the control groups that bind this process, with their parents, whose limits bind
// it too. `controller` is needed for version 1, in which each has its own tree.
std::vector<fs::path> control_groups(const fs::path& root, const std::string& controller) {
  std::vector<fs::path> folders;
  std::ifstream groups(root / "proc/self/cgroup");
  // A line is "ID:CONTROLLERS:/PATH". Version 2 names no controllers.
  for (std::string id, controllers, path; std::getline(groups, id, ':') &&
                                          std::getline(groups, controllers, ':') &&
                                          std::getline(groups, path);) {
    if (!controllers.empty() &&
        (',' + controllers + ',').find(',' + controller + ',') == std::string::npos)
      continue;
    folders.push_back(root / "sys/fs/cgroup" / (controllers.empty() ? "" : controller));
    for (const fs::path& part : fs::path(path).relative_path())
      folders.push_back(folders.back() / part);
  }
  return folders;
}

}  // namespace

double memory_limit(const fs::path& root) {
  double lowest = 1.0 * sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  for (const fs::path& group : control_groups(root, "memory")) {
    for (const char* file : {"memory.max", "memory.limit_in_bytes"}) {
      if (double limit = 0; std::ifstream(group / file) >> limit) lowest = std::min(lowest, limit);
    }
  }
  return lowest;
}

double cpu_quota(const fs::path& root) {
  double lowest = INFINITY;
  for (const fs::path& group : control_groups(root, "cpu")) {
    int64_t quota = 0, period = 0;  // With no limit, the quota is "max" or -1.
    if (!(std::ifstream(group / "cpu.max") >> quota >> period)) {
      std::ifstream(group / "cpu.cfs_quota_us") >> quota;
      std::ifstream(group / "cpu.cfs_period_us") >> period;
    }
    if (quota > 0 && period > 0) lowest = std::min(lowest, 1.0 * quota / period);
  }
  return lowest;
}

void keep_freed_memory() {
#ifdef __GLIBC__
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, 1 << 30);
  mallopt(M_TOP_PAD, 64 << 20);  // The size of the other threads' heaps, which then stay too.
#endif
}

void release_memory() {
#ifdef __GLIBC__
  malloc_trim(0);
#endif
}

std::string_view environment_text(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

int64_t environment_number(const char* name) {
  const std::string_view text = environment_text(name);
  int64_t number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return number;
}

}  // namespace intibah
