#include "model/fast/machine.h"

#include <ATen/detail/CUDAHooksInterface.h>
#include <c10/core/DeviceGuard.h>
#include <hwy/targets.h>
#include <unistd.h>

#include <fstream>

#include "model/fast/kernels/kernels.h"

#ifdef __GLIBC__
#include <malloc.h>
#endif

namespace intibah {
namespace {

// Each step frees and takes the same buffers. glibc would hand them back to the system, which costs
// page faults.
void keep_freed_memory() {
#ifdef __GLIBC__
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, 1 << 30);
  mallopt(M_TOP_PAD, 64 << 20);  // The size of the other threads' heaps, which then stay too.
#endif
}

// LibTorch counts the cores, of which Slurm may have promised some to others.
int64_t usual_threads() {
  const int64_t granted = environment_number("SLURM_CPUS_PER_TASK");
  return std::min<int64_t>(at::get_num_threads(), granted > 0 ? granted : INT32_MAX);
}

}  // namespace

Machine start_machine(const MachineSettings& settings, int64_t local_rank) {
  at::set_num_threads(settings.threads > 0 ? settings.threads : usual_threads());
  // Tiny probabilities and moments become subnormal numbers, on which some processors crawl.
  at::parallel_for(0, at::get_num_threads(), 1,
                   [](auto...) { at::Context::setFlushDenormal(true); });
  keep_freed_memory();
  // LibTorch's switch holds our kernels to AVX2 too. Highway gives newer sets the lower bits.
  if (environment_text("ATEN_CPU_CAPABILITY") == "avx2") hwy::DisableTargets(HWY_AVX2 - 1);

  const int64_t gpus = settings.device == DeviceChoice::cpu ? 0 : torch::cuda::device_count();
  if (gpus == 0 && settings.device == DeviceChoice::cuda) {
    throw UserError(
        "cannot use --device cuda: LibTorch finds no GPU. It needs an NVIDIA driver and "
        "a CUDA build (INTIBAH_CUDA=1 ./run). Or use --device cpu.");
  }
  if (gpus == 0) return {torch::kCPU, {settings.kernels, settings.precision}};
  return {torch::Device(torch::kCUDA, local_rank % gpus),
          {settings.kernels == Kernels::fused ? Kernels::libtorch : settings.kernels,
           settings.precision}};
}

bool has_fast_bfloat16(torch::Device device) {
  if (device.is_cpu()) return kernels::bfloat16_is_faster();
  // Without CUDA's headers, this is how to ask for a compute capability of 8.0 or more.
  const c10::DeviceGuard current(device);
  return at::detail::getCUDAHooks().supportsBFloat16ConvolutionWithCuDNNv8();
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

void release_memory() {
#ifdef __GLIBC__
  malloc_trim(0);
#endif
}

}  // namespace intibah
