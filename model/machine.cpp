#include "model/machine.h"

#include <malloc.h>
#include <unistd.h>

#include <fstream>

namespace intibah {

Machine start_machine(const MachineSettings& settings, int64_t local_rank) {
  at::set_num_threads(settings.threads > 0 ? settings.threads : at::get_num_threads());
  // Tiny probabilities and moments become subnormal numbers, on which some processors crawl.
  at::parallel_for(0, at::get_num_threads(), 1,
                   [](auto...) { at::Context::setFlushDenormal(true); });
  // Each step frees and takes the same buffers. Handing them back to the system costs page faults.
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, 1 << 30);

  const int64_t gpus = settings.device == DeviceChoice::cpu ? 0 : torch::cuda::device_count();
  if (gpus == 0 && settings.device == DeviceChoice::cuda) {
    throw UserError(
        "cannot use --device cuda: LibTorch finds no GPU. It needs an NVIDIA driver and "
        "a CUDA build (INTIBAH_CUDA=1 ./run). Or use --device cpu.");
  }
  if (gpus == 0) return {torch::kCPU, {settings.kernels}};
  // The reference defines the answer, so it does not round its products.
  const bool rounds = settings.kernels == Kernels::fused;
  return {torch::Device(torch::kCUDA, local_rank % gpus),
          {settings.kernels, rounds ? Precision::bfloat16 : Precision::float32}};
}

double memory_limit(const fs::path& root) {
  double lowest = 1.0 * sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  std::ifstream groups(root / "proc/self/cgroup");
  // A line is "ID:CONTROLLERS:/PATH". Version 2 names no controllers.
  for (std::string id, controllers, path; std::getline(groups, id, ':') &&
                                          std::getline(groups, controllers, ':') &&
                                          std::getline(groups, path);) {
    if (!controllers.empty() && controllers != "memory") continue;
    const char* file = controllers.empty() ? "memory.max" : "memory.limit_in_bytes";
    fs::path group = root / "sys/fs/cgroup";
    for (const fs::path& part :
         fs::path(path)) {  // From the root down: a parent's limit binds too.
      group /= part == "/" ? fs::path(controllers) : part;
      if (double limit = 0; std::ifstream(group / file) >> limit) lowest = std::min(lowest, limit);
    }
  }
  return lowest;
}

void release_memory() { malloc_trim(0); }

}  // namespace intibah
