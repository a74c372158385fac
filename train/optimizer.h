#pragma once

#include "model/storage.h"
#include "train/ranks.h"

namespace intibah {

enum class OptimizerKind : uint8_t { muon, adamw };
inline Names names_of(OptimizerKind) { return {"muon", "adamw"}; }

constexpr double default_learning_rate(OptimizerKind kind) {
  return kind == OptimizerKind::muon ? 0.02 : 0.003;
}

inline constexpr double kEmbeddingRate = 0.05;  // For pieces and for learned positions.

struct OptimizerSettings {
  OptimizerKind kind = OptimizerKind::muon;
  double learning_rate = default_learning_rate(OptimizerKind::muon);  // Of the blocks' matrices.
  double weight_decay = 0.02;  // A step shrinks a matrix by this times its rate.

  // The other weights' rates are multiplied by this, so that all rates move together.
  double rate_factor() const { return learning_rate / default_learning_rate(kind); }
  // AdamW's lower rate calls for more weight decay in the blocks. The embeddings' rates do not
  // depend on the optimiser, so they get what Muon would give them.
  double embedding_decay() const {
    return weight_decay *
           (default_learning_rate(kind) / default_learning_rate(OptimizerKind::muon));
  }
};

// Advances the momentum of matrices of one shape, and returns Muon's direction for each.
Tensors muon_directions(const Tensors& gradients, const Tensors& means, float beta,
                        Backend backend);

// Updates all weights but the two embedding matrices: the blocks' matrices with Muon or AdamW, and
// the rest with AdamW. A parameter of any other shape, such as [H] or [H, 1], is treated as a gain.
//
// Muon (Jordan et al., 2024) takes a momentum step with all its singular values set to about 1, so
// that rare directions learn as fast as common ones. That is costly, so each MPI process does it
// for some of the matrices and sends the others the result.
class Optimizer {
 public:
  Optimizer(const Gpt& model, OptimizerSettings settings, Backend backend, Ranks ranks = {});

  Tensors parameters() const;
  Strings names() const;  // Theirs.
  // Applies each parameter's grad(), at `lr_scale` times the peak rates. `step` counts from 0.
  void update(int64_t step, double lr_scale);
  // The moments, as in Trainer::state(). All ranks must call it.
  NamedTensors state();

 private:
  struct Parameter {
    std::string name;
    Tensor weights;
    Tensor mean, square;  // Running means of the gradient and, for AdamW, of its square.
    double rate, weight_decay;
  };

  void update_with_muon(int64_t step, double lr_scale);
  void broadcast_from_owners(Tensor Parameter::* member) const;

  Backend backend_;
  Ranks ranks_;
  std::vector<Parameter> adam_, muon_;  // Rank r updates muon_[r], muon_[r + count], ...
};

}  // namespace intibah
