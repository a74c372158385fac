#pragma once

#include "model/fast/fast.h"
#include "model/storage.h"
#include "train/ranks.h"

namespace intibah {

enum class OptimizerKind : uint8_t { muon, adamw };
inline Names names_of(OptimizerKind) { return {"muon", "adamw"}; }

constexpr double default_learning_rate(OptimizerKind kind) {
  return kind == OptimizerKind::muon ? 0.02 : 0.003;
}

// The two tables' rates when the blocks' is the usual one.
inline constexpr double kEmbeddingRate = 0.05, kOutputRate = 0.006;

struct OptimizerSettings {
  OptimizerKind kind = OptimizerKind::muon;
  // The peak rate of the blocks' matrices. The other groups' rates move in proportion.
  double learning_rate = default_learning_rate(OptimizerKind::muon);
  double weight_decay = 0.02;  // A step shrinks a matrix by this times its rate.

  double proportion() const { return learning_rate / default_learning_rate(kind); }
};

// Muon for the blocks' matrices and AdamW for the rest, or AdamW for all.
//
// Muon (Jordan et al., 2024) takes a momentum step with all its singular values set to about 1, so
// that rare directions learn as fast as common ones. That is costly, so each rank does it for some
// of the matrices and sends the others the result.
class Optimizer {
 public:
  // The tables are the two matrices with a row for each piece, which may be left to the caller.
  Optimizer(const Gpt& model, OptimizerSettings settings, Backend backend, Ranks ranks = {},
            bool with_tables = true);

  // Applies the parameters' gradients, times the scalar `gradient_scale`. `step` counts from 0.
  // The `other_jobs` are run too, by the threads that have no matrix left.
  void update(int64_t step, double lr_scale, const Tensor& gradient_scale,
              const fast::Jobs& other_jobs = {});

  // The one rank that updates these weights, or kEveryRank.
  int64_t owner(const Tensor& weights) const;

  // The moments, by name, to save or to load into. All ranks must call it.
  NamedTensors state();

 private:
  struct Slot {
    std::string name;
    Tensor weights, first_moment;
    Tensor second_moment;  // AdamW's only.
    double rate;
    double weight_decay;
  };

  // These two leave the kernels' work in `jobs`, and do that of tensor code at once.
  void update_with_adam(const Slot& slot, int64_t step, double lr_scale, const Tensor& scale,
                        fast::Jobs& jobs) const;
  // The matrices have one shape.
  void update_with_muon(const std::vector<Slot>& slots, int64_t step, double lr_scale,
                        const Tensor& scale, fast::Jobs& jobs) const;
  void share_among_ranks(Tensor Slot::* member) const;

  Backend backend_;
  bool use_kernels_;
  Ranks ranks_;
  std::vector<Slot> adam_, muon_;  // Rank r looks after muon_[r], muon_[r + count], ...
};

}  // namespace intibah
