#pragma once

#include <string>

#include "model/tensor.h"

namespace intibah {

// The processes that train one model. By default there is one, and these calls do nothing.
// Otherwise every rank must make the same calls in the same order.
struct Ranks {
  int64_t rank = 0;
  int64_t count = 1;
  int64_t local_rank = 0;  // Among those on this computer.

  // Joins the others if mpirun or srun started this process.
  static Ranks join();
  // After success only. A rank that exits without it makes the launcher end the rest.
  void leave() const;

  bool is_root() const { return rank == 0; }
  // This rank's part of [0, total).
  std::pair<int64_t, int64_t> shard(int64_t total) const {
    return {total * rank / count, total * (rank + 1) / count};
  }

  int64_t max(int64_t value) const;  // The largest of all the ranks' values.
  // In place. The tensors are contiguous, and all float or all double.
  void sum(const Tensors& tensors) const;
  void broadcast(const Tensors& tensors, int64_t from) const;
  void broadcast(std::string& text) const;  // From rank 0.
};

}  // namespace intibah
