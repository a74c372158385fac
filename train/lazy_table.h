#pragma once

#include "model/fast/fast.h"
#include "model/storage.h"

namespace intibah {

// For each piece, the shared vectors that its row includes, numbered from 0.
using SharedVectors = std::vector<std::vector<int32_t>>;

// A table of the model's, with a row for each piece, as it is trained when the vocabulary is large.
// A row is the sum of the piece's own vector and some that it shares with other pieces.
//
// The optimiser is RMSProp with one mean square a vector, and weight decay. It has no momentum, so
// a vector without a gradient only shrinks, as all do. That is kept as one factor for the whole
// table, and a step need visit only the vectors that it used.
class LazyTable {
 public:
  // The rows start as `initial`, [V, C], because the shared vectors start at zero.
  LazyTable(const Tensor& initial, const SharedVectors& shared, double rate, double weight_decay,
            Backend backend);

  // These two begin and end a step. Each is done once the jobs that it adds have been run.
  // The rows, [N, C], of N distinct pieces, which are on the CPU.
  Tensor use(const Tensor& pieces, fast::Jobs& jobs);
  // `gradient` is that of those rows, and is multiplied by the scalar `gradient_scale`.
  void update(const Tensor& gradient, int64_t step, double lr_scale, const Tensor& gradient_scale,
              fast::Jobs& jobs);

  Tensor all_rows() const;  // [V, C]

  // To save, or to load into.
  NamedTensors state() const {
    return {{"vectors", vectors_}, {"square", squares_}, {"scale", scale_}};
  }

 private:
  Tensor rows(const Tensor& pieces, fast::Jobs& jobs) const;
  // For the given pieces, all their vectors and, beside each, its piece's place among them.
  std::pair<Tensor, Tensor> uses(const Tensor& pieces) const;
  void find_users();
  void update_used(const Tensor& gradient, float correction, float rate, float gradient_scale,
                   fast::Jobs& jobs);

  SharedVectors parts_;  // For each piece, its rows in vectors_: its own, and then the shared.
  Tensor vectors_;       // [V + shared, C]. The true vectors are these times scale_.
  Tensor squares_;       // [V + shared]
  Tensor scale_ = torch::ones({1});
  double rate_, weight_decay_;
  bool use_kernels_;

  // Of this step. The rows that hold vector used_[n] are users_[starts_[n]] up to users_[starts_[n
  // + 1]].
  Tensor pieces_;
  std::vector<int32_t> used_, starts_, users_;
};

}  // namespace intibah
