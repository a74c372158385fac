#include "train/cores.h"

#include <sched.h>
#include <unistd.h>

#include <fstream>
#include <map>
#include <thread>

#include "base/terminal.h"
#include "model/fast/machine.h"
#include "model/tensor.h"

namespace intibah {

ProcessorUsers allowed_processors([[maybe_unused]] pid_t process) {
  ProcessorUsers allowed{};
  std::fill_n(allowed.begin(),
              std::min<size_t>(allowed.size(), std::thread::hardware_concurrency()), 1);
#ifdef __linux__
  if (cpu_set_t set; sched_getaffinity(process, sizeof(set), &set) == 0) {
    for (size_t i = 0; i < allowed.size(); ++i) allowed[i] = CPU_ISSET(i, &set) ? 1 : 0;
  }
#endif
  return allowed;
}

int64_t share_of_cores(const ProcessorUsers& mine, const ProcessorUsers& all,
                       const std::function<int(int processor)>& core_of) {
  std::map<int, double> my_uses, all_uses;  // By core.
  for (int processor = 0; processor < std::ssize(all); ++processor) {
    if (all[processor] == 0) continue;
    const int core = core_of(processor);
    my_uses[core] += mine[processor];
    all_uses[core] += all[processor];
  }
  double cores = 1e-6;  // So that three thirds make one.
  for (const auto& [core, uses] : my_uses) cores += uses / all_uses[core];
  return std::max<int64_t>(1, static_cast<int64_t>(cores));
}

// LibTorch would not do: on MKL it takes one thread under mpirun, and otherwise every core.
void take_share_of_cores(const ProcessorUsers& all) {
  if (environment_number("OMP_NUM_THREADS") > 0) return;
  const auto first_sibling = [](int processor) {
    std::ifstream siblings(
        std::format("/sys/devices/system/cpu/cpu{}/topology/thread_siblings_list", processor));
    int first = 0;
    return siblings >> first ? first : processor;
  };
  at::set_num_threads(share_of_cores(allowed_processors(), all, first_sibling));
}

void warn_of_idle_cores(const ProcessorUsers& all) {
  const auto count = [](const ProcessorUsers& users) {
    return std::ssize(users) - std::ranges::count(users, 0);
  };
  const int64_t used = count(all), offered = count(allowed_processors(getppid()));
  if (used >= offered) return;
  warn(
      "mpirun has bound this computer's ranks to {} of its {} processors. Give mpirun --bind-to "
      "none to use them all.",
      used, offered);
}

}  // namespace intibah
