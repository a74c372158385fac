#pragma once

#include <charconv>
#include <cstdint>
#include <cstdlib>
#include <string_view>

#include "base/files.h"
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

// Sets this process's threads and memory up for the model, and finds the device. Processes on one
// computer take its GPUs in turn, by `local_rank`. Throws UserError if the device is not there.
Machine start_machine(const MachineSettings& settings, int64_t local_rank = 0);

// Whether this machine is known to be faster in that precision than in float32.
bool outruns_float32(const Machine& machine, Precision precision);

// The fastest. But the reference defines the answer, so by default it does not round.
Precision default_precision(const Machine& machine);

// The bytes that this process may use: the computer's memory, or the lowest limit of the control
// groups that it is in, as in a container or a Slurm job. `root` stands for / in tests.
double memory_limit(const fs::path& root = "/");
// The same for the cores' worth of time that it may use, as under `docker --cpus`, or infinity.
double cpu_quota(const fs::path& root = "/");

// Hands the freed memory that start_machine() keeps for reuse back to the system.
void release_memory();

// Empty if the variable is not set.
inline std::string_view environment_text(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

// 0 if the variable does not start with a number.
inline int64_t environment_number(const char* name) {
  const std::string_view text = environment_text(name);
  int64_t number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return number;
}

}  // namespace intibah
