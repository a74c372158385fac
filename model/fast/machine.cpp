#include "model/fast/machine.h"

#include <ATen/detail/CUDAHooksInterface.h>
#include <c10/core/DeviceGuard.h>
#include <hwy/targets.h>
#include <omp.h>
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

// LibTorch counts the computer's cores, of which this process may have only some.
int64_t usual_threads() {
  int64_t threads = at::get_num_threads();
  const double allowed =
      std::min<double>(omp_get_num_procs(), cpu_quota());  // By affinity and quota.
  if (environment_number("OMP_NUM_THREADS") == 0)
    threads = std::clamp<int64_t>(std::llround(allowed), 1, threads);
  const int64_t granted = environment_number("SLURM_CPUS_PER_TASK");
  return granted > 0 ? std::min(threads, granted) : threads;
}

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

Machine start_machine(const MachineSettings& settings, int64_t local_rank) {
  at::set_num_threads(settings.threads > 0 ? settings.threads : usual_threads());
  // Tiny probabilities and moments become subnormal numbers, on which some processors crawl.
  at::parallel_for(0, at::get_num_threads(), 1,
                   [](auto...) { at::Context::setFlushDenormal(true); });
  keep_freed_memory();
  // LibTorch's switch holds our kernels to AVX2 too. Highway gives newer sets the lower bits.
  if (environment_text("ATEN_CPU_CAPABILITY") == "avx2") {
    hwy::DisableTargets(HWY_AVX2 - 1);
    kernels::use_avx_vnni = false;
  }

  const int64_t gpus = settings.device == DeviceChoice::cpu ? 0 : torch::cuda::device_count();
  if (gpus == 0 && settings.device == DeviceChoice::cuda) {
    throw UserError(
        "cannot use --device cuda: LibTorch finds no GPU. It needs an NVIDIA driver and "
        "a CUDA build (INTIBAH_CUDA=1 ./run). Or use --device cpu.");
  }
  Machine machine{torch::kCPU, {settings.kernels, settings.precision}};
  if (gpus > 0) machine.device = torch::Device(torch::kCUDA, local_rank % gpus);
  if (gpus > 0 && settings.kernels == Kernels::fused) machine.backend.kernels = Kernels::libtorch;
  // Only our own kernels have int16, and a run may resume without them.
  if (settings.precision == Precision::int16 && machine.backend.kernels != Kernels::fused)
    machine.backend.precision = Precision::float32;
  return machine;
}

bool outruns_float32(const Machine& machine, Precision precision) {
  if (machine.device.is_cpu()) return kernels::outruns_float32(precision);
  // Without CUDA's headers, this is how to ask for a compute capability of 8.0 or more.
  const c10::DeviceGuard current(machine.device);
  return precision == Precision::bfloat16 &&
         at::detail::getCUDAHooks().supportsBFloat16ConvolutionWithCuDNNv8();
}

Precision default_precision(const Machine& machine) {
  for (const Precision precision : {Precision::bfloat16, Precision::int16}) {
    if (machine.backend.kernels != Kernels::reference && outruns_float32(machine, precision))
      return precision;
  }
  return Precision::float32;
}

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

void release_memory() {
#ifdef __GLIBC__
  malloc_trim(0);
#endif
}

}  // namespace intibah
