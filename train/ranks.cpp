#include "train/ranks.h"

#include "base/error.h"

#if INTIBAH_MPI
#include <mpi.h>
#endif

namespace intibah {
namespace {

bool was_launched() { return std::getenv("PMIX_RANK") != nullptr; }

}  // namespace

#if INTIBAH_MPI
namespace {

// Runs `exchange` on the tensors, joined into buckets of about 4 MB in the computer's own memory.
// That spares a network's latency for each small tensor, without copying a whole model at once.
void in_buckets(const Tensors& tensors, const std::function<void(const Tensor&)>& exchange) {
  const torch::NoGradGuard no_autograd;
  for (auto next = tensors.begin(); next != tensors.end();) {
    Tensors parts;
    for (int64_t numbers = 0; next != tensors.end() && numbers < (1 << 20); ++next) {
      parts.push_back(next->view(-1));
      numbers += next->numel();
    }
    const Tensor bucket = torch::cat(parts).cpu();
    exchange(bucket);
    int64_t at = 0;
    for (const Tensor& part : parts) {
      part.copy_(bucket.narrow(0, at, part.numel()));
      at += part.numel();
    }
  }
}

MPI_Datatype type_of(const Tensor& x) {
  return x.dtype() == torch::kDouble ? MPI_DOUBLE : MPI_FLOAT;
}

}  // namespace

Ranks Ranks::join() {
  if (!was_launched()) return {};
  int granted = 0, rank = 0, count = 0, local_rank = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &granted);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &count);
  MPI_Comm computer = MPI_COMM_NULL;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &computer);
  MPI_Comm_rank(computer, &local_rank);
  MPI_Comm_free(&computer);
  return {rank, count, local_rank};
}

void Ranks::leave() const {
  if (was_launched()) MPI_Finalize();
}

int64_t Ranks::max(int64_t value) const {
  if (count > 1) MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT64_T, MPI_MAX, MPI_COMM_WORLD);
  return value;
}

void Ranks::sum(const Tensors& tensors) const {
  if (count == 1) return;
  in_buckets(tensors, [](const Tensor& x) {
    MPI_Allreduce(MPI_IN_PLACE, x.data_ptr(), x.numel(), type_of(x), MPI_SUM, MPI_COMM_WORLD);
  });
}

void Ranks::broadcast(const Tensors& tensors, int64_t from) const {
  if (count == 1) return;
  in_buckets(tensors, [&](const Tensor& x) {
    MPI_Bcast(x.data_ptr(), x.numel(), type_of(x), from, MPI_COMM_WORLD);
  });
}

void Ranks::broadcast(std::string& text) const {
  if (count == 1) return;
  int64_t size = std::ssize(text);
  MPI_Bcast(&size, 1, MPI_INT64_T, 0, MPI_COMM_WORLD);
  text.resize(size);
  MPI_Bcast(text.data(), size, MPI_CHAR, 0, MPI_COMM_WORLD);
}

#else

Ranks Ranks::join() {
  if (was_launched()) throw UserError("this build has no MPI. Build with -DINTIBAH_MPI=ON.");
  return {};
}
void Ranks::leave() const {}
int64_t Ranks::max(int64_t value) const { return value; }
void Ranks::sum(const Tensors& /*tensors*/) const {}
void Ranks::broadcast(const Tensors& /*tensors*/, int64_t /*from*/) const {}
void Ranks::broadcast(std::string& /*text*/) const {}

#endif

}  // namespace intibah
