#pragma once

#include "base/files.h"

// What the computer offers this process: memory, cores and the environment's variables.
namespace intibah {

// The bytes that this process may use: the computer's memory, or the lowest limit of the control
// groups that it is in, as in a container or a Slurm job. `root` stands for / in tests.
double memory_limit(const fs::path& root = "/");
// The same for the cores' worth of time that it may use, as under `docker --cpus`, or infinity.
double cpu_quota(const fs::path& root = "/");

// Each step of training frees and takes the same buffers. glibc would hand them back to the system,
// which costs page faults, so the first of these makes it keep them until the second is called.
void keep_freed_memory();
void release_memory();

// Empty if the variable is not set.
std::string_view environment_text(const char* name);
// 0 if the variable does not start with a number.
int64_t environment_number(const char* name);

}  // namespace intibah
