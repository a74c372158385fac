#include "model/fast/machine.h"

#include <ATen/detail/CUDAHooksInterface.h>
#include <c10/core/DeviceGuard.h>
#include <hwy/targets.h>
#include <omp.h>

#include "base/machine.h"
#include "model/fast/kernels/kernels.h"

namespace intibah {
namespace {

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

}  // namespace

void set_up_process(int64_t threads) {
  at::set_num_threads(threads > 0 ? threads : usual_threads());
  // Tiny probabilities and moments become subnormal numbers, on which some processors crawl.
  at::parallel_for(0, at::get_num_threads(), 1,
                   [](auto...) { at::Context::setFlushDenormal(true); });
  keep_freed_memory();
  // LibTorch's switch holds our kernels to AVX2 too. Highway gives newer sets the lower bits.
  if (environment_text("ATEN_CPU_CAPABILITY") == "avx2") {
    hwy::DisableTargets(HWY_AVX2 - 1);
    kernels::use_avx_vnni = false;
  }
}

Machine find_machine(const MachineSettings& settings, int64_t local_rank) {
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

}  // namespace intibah
