#include "train/ranks.h"

#include "base/error.h"
#include "model/fast/machine.h"
#include "train/cores.h"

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

#if INTIBAH_MPI
namespace {

// What has been started and not waited for. MPI works on the computer's own memory, so a GPU's
// tensor has a copy there.
struct {
  std::vector<MPI_Request> requests;
  Tensors tensors, on_host;
} under_way;

void start_transfer(const Tensor& x, const auto& start) {
  const Tensor& on_host = under_way.on_host.emplace_back(x.detach().cpu());
  under_way.tensors.push_back(x.detach());
  start(on_host.data_ptr(), on_host.numel(), x.dtype() == torch::kDouble ? MPI_DOUBLE : MPI_FLOAT,
        &under_way.requests.emplace_back());
  // MPI moves the earlier transfers on only while it is being called.
  int done = 0;
  MPI_Testall(std::ssize(under_way.requests), under_way.requests.data(), &done,
              MPI_STATUSES_IGNORE);
}

}  // namespace

Ranks Ranks::join() {
  if (!was_launched()) return {};
#if OMPI_MAJOR_VERSION >= 5
  if (environment_text("PMIX_RANK").empty()) {
    throw UserError(
        "these {} processes were started through PMI-1 or PMI-2, which Open MPI cannot use, so "
        "each would "
        "train alone. Use `srun --mpi=pmix` or Open MPI's mpirun, or `srun --mpi=none` for "
        "separate runs.",
        environment_number("PMI_SIZE"));
  }
#endif
  int granted = 0, rank = 0, count = 0, local_rank = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &granted);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &count);
  MPI_Comm computer = MPI_COMM_NULL;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &computer);
  MPI_Comm_rank(computer, &local_rank);
  ProcessorUsers users = allowed_processors();
  MPI_Allreduce(MPI_IN_PLACE, users.data(), users.size(), MPI_INT, MPI_SUM, computer);
  MPI_Comm_free(&computer);
  take_share_of_cores(users);
  if (rank == 0 && environment_number("OMPI_COMM_WORLD_SIZE") > 0) warn_of_idle_cores(users);
  return {rank, count, local_rank};
}

void Ranks::leave() const {
  if (was_launched()) MPI_Finalize();
}

int64_t Ranks::max(int64_t value) const {
  if (count > 1) MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT64_T, MPI_MAX, MPI_COMM_WORLD);
  return value;
}

void Ranks::broadcast(std::string& text) const {
  if (count == 1) return;
  int64_t size = std::ssize(text);
  MPI_Bcast(&size, 1, MPI_INT64_T, 0, MPI_COMM_WORLD);
  text.resize(size);
  MPI_Bcast(text.data(), size, MPI_CHAR, 0, MPI_COMM_WORLD);
}

void Ranks::start_sum(const Tensor& x, int64_t to) const {
  if (count == 1) return;
  start_transfer(x, [&](void* data, int size, MPI_Datatype type, MPI_Request* request) {
    if (to == kEveryRank) {
      MPI_Iallreduce(MPI_IN_PLACE, data, size, type, MPI_SUM, MPI_COMM_WORLD, request);
    } else if (to == rank) {
      MPI_Ireduce(MPI_IN_PLACE, data, size, type, MPI_SUM, to, MPI_COMM_WORLD, request);
    } else {
      MPI_Ireduce(data, nullptr, size, type, MPI_SUM, to, MPI_COMM_WORLD, request);
    }
  });
}

void Ranks::start_broadcast(const Tensor& x, int64_t from) const {
  if (count == 1) return;
  start_transfer(x, [&](void* data, int size, MPI_Datatype type, MPI_Request* request) {
    MPI_Ibcast(data, size, type, from, MPI_COMM_WORLD, request);
  });
}

void Ranks::wait() const {
  if (count == 1) return;
  MPI_Waitall(std::ssize(under_way.requests), under_way.requests.data(), MPI_STATUSES_IGNORE);
  for (size_t i = 0; i < under_way.tensors.size(); ++i) {
    if (!under_way.tensors[i].is_cpu()) under_way.tensors[i].copy_(under_way.on_host[i]);
  }
  under_way = {};
}

#else

Ranks Ranks::join() {
  if (was_launched()) throw UserError("this build has no MPI. Build with -DINTIBAH_MPI=ON.");
  return {};
}
void Ranks::leave() const {}
int64_t Ranks::max(int64_t value) const { return value; }
void Ranks::broadcast(std::string& /*text*/) const {}
void Ranks::start_sum(const Tensor& /*x*/, int64_t /*to*/) const {}
void Ranks::start_broadcast(const Tensor& /*x*/, int64_t /*from*/) const {}
void Ranks::wait() const {}

#endif

}  // namespace intibah
