#include "train/ranks.h"

#include <sched.h>
#include <unistd.h>

#include <fstream>
#include <thread>

#include "base/machine.h"
#include "base/terminal.h"

#if INTIBAH_MPI
#include <mpi.h>
#endif

namespace intibah {
namespace {

// The first is set by Open MPI's mpirun and `srun --mpi=pmix`, and the second by `srun --mpi=pmi2`.
bool was_launched() {
  return !environment_text("PMIX_RANK").empty() || environment_number("PMI_SIZE") > 1;
}

}  // namespace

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

#if INTIBAH_MPI
namespace {

// 1 for each processor that `process` may run on. 0 is this process.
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

// Left to itself, LibTorch takes one thread under mpirun, or else every core.
void take_share_of_cores(const ProcessorUsers& all, int64_t local_ranks) {
  if (environment_number("OMP_NUM_THREADS") > 0) return;
  const auto first_sibling = [](int processor) {
    std::ifstream siblings(
        std::format("/sys/devices/system/cpu/cpu{}/topology/thread_siblings_list", processor));
    int first = 0;
    return siblings >> first ? first : processor;
  };
  // The ranks on a computer are taken to share one quota, as they do in a container.
  const int64_t of_quota =
      std::max<int64_t>(1, std::llround(std::min(1e6, cpu_quota() / local_ranks)));
  at::set_num_threads(
      std::min(of_quota, share_of_cores(allowed_processors(0), all, first_sibling)));
}

// By default mpirun binds each of a few ranks to one core, however many the computer has.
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

// Starts a transfer of each tensor, and waits for all. MPI works on the host's memory.
void transfer(const Tensors& tensors, const auto& start) {
  Tensors on_host;
  std::vector<MPI_Request> requests(tensors.size());
  for (size_t i = 0; i < tensors.size(); ++i) {
    const Tensor& x = on_host.emplace_back(tensors[i].detach().cpu());
    MPI_Datatype type = x.dtype() == torch::kDouble ? MPI_DOUBLE : MPI_FLOAT;
    if (x.dtype() == torch::kHalf) type = MPI_UINT16_T;
    start(i, x.data_ptr(), x.numel(), type, &requests[i]);
  }
  MPI_Waitall(std::ssize(requests), requests.data(), MPI_STATUSES_IGNORE);
  for (size_t i = 0; i < tensors.size(); ++i) tensors[i].detach().copy_(on_host[i]);
}

}  // namespace

Ranks Ranks::join() {
  if (!was_launched()) return {};
#if OMPI_MAJOR_VERSION >= 5
  if (environment_text("PMIX_RANK").empty()) {
    throw UserError(
        "these {} processes were started through PMI-1 or PMI-2, which Open MPI cannot use, so "
        "each would train alone. Use `srun --mpi=pmix` or Open MPI's mpirun, or `srun --mpi=none` "
        "for separate runs.",
        environment_number("PMI_SIZE"));
  }
#endif
  int granted = 0, rank = 0, count = 0, local_rank = 0, local_ranks = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &granted);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &count);
  MPI_Comm computer = MPI_COMM_NULL;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &computer);
  MPI_Comm_rank(computer, &local_rank);
  MPI_Comm_size(computer, &local_ranks);
  ProcessorUsers users = allowed_processors(0);
  MPI_Allreduce(MPI_IN_PLACE, users.data(), users.size(), MPI_INT, MPI_SUM, computer);
  MPI_Comm_free(&computer);
  take_share_of_cores(users, local_ranks);
  if (rank == 0 && environment_number("OMPI_COMM_WORLD_SIZE") > 0) warn_of_idle_cores(users);
  if (count == 1) MPI_Finalize();  // A lone process can then fail like any other program.
  return {rank, count, local_rank};
}

void Ranks::leave() const {
  if (count > 1) MPI_Finalize();
}

double Ranks::max(double value) const {
  if (count > 1) MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  return value;
}

void Ranks::broadcast(std::string& text) const {
  if (count == 1) return;
  int64_t size = std::ssize(text);
  MPI_Bcast(&size, 1, MPI_INT64_T, 0, MPI_COMM_WORLD);
  text.resize(size);
  MPI_Bcast(text.data(), size, MPI_CHAR, 0, MPI_COMM_WORLD);
}

void Ranks::sum(const Tensors& tensors) const {
  if (count == 1) return;
  transfer(tensors, [](int /*i*/, void* data, int size, MPI_Datatype type, MPI_Request* request) {
    MPI_Iallreduce(MPI_IN_PLACE, data, size, type, MPI_SUM, MPI_COMM_WORLD, request);
  });
}

void Ranks::broadcast(const Tensors& tensors) const {
  if (count == 1) return;
  transfer(tensors, [&](int i, void* data, int size, MPI_Datatype type, MPI_Request* request) {
    MPI_Ibcast(data, size, type, i % count, MPI_COMM_WORLD, request);
  });
}

#else

Ranks Ranks::join() {
  if (was_launched()) throw UserError("this build has no MPI. Build with -DINTIBAH_MPI=ON.");
  return {};
}
void Ranks::leave() const {}
double Ranks::max(double value) const { return value; }
void Ranks::broadcast(std::string& /*text*/) const {}
void Ranks::sum(const Tensors& /*tensors*/) const {}
void Ranks::broadcast(const Tensors& /*tensors*/) const {}

#endif

}  // namespace intibah
