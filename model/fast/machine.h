#pragma once

#include "model/forward.h"

namespace intibah {

enum class DeviceChoice : uint8_t { automatic, cpu, cuda };
inline Names names_of(DeviceChoice) { return {"auto", "cpu", "cuda"}; }

struct MachineSettings {
  int64_t threads = 0;  // 0 is one for each core that this process may use.
  DeviceChoice device = DeviceChoice::automatic;
  Kernels kernels = Kernels::fused;
  Precision precision = Precision::float32;
};

struct Machine {
  torch::Device device = torch::kCPU;
  Backend backend{Kernels::fused};
};

// Sets the number of threads, the allocator and the floating-point mode. These hold for the whole
// process, so a program calls this once, when it knows its settings.
void set_up_process(int64_t threads = 0);

// Processes on one computer take its GPUs in turn, by `local_rank`. Throws UserError if the device
// is not there.
Machine find_machine(const MachineSettings& settings, int64_t local_rank = 0);

// Whether this machine is known to be faster in that precision than in float32.
bool outruns_float32(const Machine& machine, Precision precision);

// The fastest. But the reference defines the answer, so by default it does not round.
Precision default_precision(const Machine& machine);

}  // namespace intibah
