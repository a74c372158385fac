#pragma once

#include <string>

#include "model/tensor.h"

namespace intibah {

// The processes that train one model under MPI, each of which is a rank. By default there is one,
// and these calls do nothing. Otherwise every rank must make the same calls in the same order.
struct Ranks {
  int64_t rank = 0;
  int64_t count = 1;
  int64_t local_rank = 0;  // Among those on this computer.

  // Joins the others if mpirun or srun started this process, and takes its share of the cores.
  static Ranks join();
  // After success only. A rank that exits without it makes the launcher end the rest.
  void leave() const;

  bool is_root() const { return rank == 0; }
  // The first of `total` items that this rank takes, and how many.
  std::pair<int64_t, int64_t> range_of(int64_t total) const {
    const int64_t first = total * rank / count;
    return {first, total * (rank + 1) / count - first};
  }

  double max(double value) const;           // The largest of all the ranks' values.
  void broadcast(std::string& text) const;  // From rank 0.
  // In place, on contiguous float or double. Tensor i is broadcast from rank i % count, and may
  // also be float16.
  void sum(const Tensors& tensors) const;
  void broadcast(const Tensors& tensors) const;
};

// For each processor, how many of this computer's ranks may run on it. A core may be two.
using ProcessorUsers = std::array<int, 1024>;

// The threads for a rank that may run on `mine`: one for each core of its share, and at least one.
// `core_of` gives the same number for the processors of one core.
int64_t share_of_cores(const ProcessorUsers& mine, const ProcessorUsers& all,
                       const std::function<int(int processor)>& core_of);

}  // namespace intibah
