#include "train/optimizer.h"

#include <atomic>

#include "model/fast/kernels/updates.h"
#include "model/fast/operations.h"

namespace intibah {
namespace {

// Low, or the gains would grow to undo the weight decay.
constexpr double kGainRate = 0.002;

float* floats(const Tensor& x) { return x.data_ptr<float>(); }

// Momentum starts low, while the gradients change quickly.
float muon_momentum(int64_t step) { return std::lerp(0.85, 0.95, std::min(1.0, step / 300.0)); }

Tensor orthogonalized(const Tensor& matrix) {
  if (matrix.size(0) > matrix.size(1)) return orthogonalized(matrix.t()).t();
  const auto [a, b, c] = kernels::kNewtonSchulz;
  Tensor x = matrix / (matrix.norm() + 1e-7);
  for (int step = 0; step < kernels::kNewtonSchulzSteps; ++step) {
    const Tensor gram = x.mm(x.t());
    x = a * x + (b * gram + c * gram.mm(gram)).mm(x);
  }
  return x;
}

}  // namespace

Optimizer::Optimizer(const Gpt& model, OptimizerSettings settings, Backend backend, Ranks ranks,
                     bool with_tables)
    : use_kernels_(fast::has_kernels(model.parameters()[0], backend)), ranks_(ranks) {
  for (const auto& [name, weights] : named_weights(model)) {
    const bool gain = weights.dim() == 1, in_block = name.starts_with("model.layers.");
    const bool output = name == "lm_head.weight";  // Its rate is low, so it needs more decay.
    if (!with_tables && (output || name == "model.embed_tokens.weight")) continue;
    const double other = gain ? kGainRate : output ? kOutputRate : kEmbeddingRate;
    Slot slot{.name = name,
              .weights = weights,
              .first_moment = torch::zeros_like(weights),
              .rate = in_block && !gain ? settings.learning_rate : other * settings.proportion(),
              .weight_decay = gain ? 0 : settings.weight_decay * (output ? 2 : 1)};
    const bool muon = in_block && !gain && settings.kind == OptimizerKind::muon;
    if (!muon) slot.second_moment = torch::zeros_like(weights);
    (muon ? muon_ : adam_).push_back(slot);
  }
  // Largest first, which balances the ranks and the threads.
  std::ranges::stable_sort(muon_, std::greater(),
                           [](const Slot& slot) { return slot.weights.numel(); });
}

void Optimizer::update(int64_t step, double lr_scale, const Tensor& gradient_scale) {
  const torch::NoGradGuard no_autograd;
  for (const Slot& slot : adam_) update_with_adam(slot, step, slot.rate * lr_scale, gradient_scale);

  std::atomic<size_t> next = ranks_.rank;
  const auto take_matrices = [&](int64_t /*begin*/, int64_t /*end*/) {
    for (size_t i = next.fetch_add(ranks_.count); i < muon_.size();
         i = next.fetch_add(ranks_.count)) {
      update_with_muon(muon_[i], step, muon_[i].rate * lr_scale, gradient_scale);
    }
  };
  at::parallel_for(0, use_kernels_ ? at::get_num_threads() : 1, 1, take_matrices);
  share_among_ranks(&Slot::weights);
}

void Optimizer::update_with_adam(const Slot& slot, int64_t step, double rate,
                                 const Tensor& scale) const {
  constexpr float kBeta1 = 0.8, kBeta2 = 0.99, kEpsilon = 1e-10;
  const float correction1 = 1 - std::pow(kBeta1, step + 1),
              correction2 = 1 - std::pow(kBeta2, step + 1);
  const float keep = 1 - rate * slot.weight_decay;
  if (use_kernels_) {
    const kernels::AdamStep how{kBeta1,      kBeta2,
                                kEpsilon,    correction1,
                                correction2, static_cast<float>(rate),
                                keep,        scale.item<float>()};
    at::parallel_for(0, slot.weights.numel(), 4096, [&](int64_t i, int64_t end) {
      kernels::adam_update(end - i, how, floats(slot.weights.grad()) + i,
                           floats(slot.first_moment) + i, floats(slot.second_moment) + i,
                           floats(slot.weights) + i);
    });
    return;
  }
  const Tensor gradient = slot.weights.grad() * scale;
  slot.first_moment.lerp_(gradient, 1 - kBeta1);
  slot.second_moment.lerp_(gradient.square(), 1 - kBeta2);
  const Tensor denominator = (slot.second_moment / correction2).sqrt() + kEpsilon;
  slot.weights.mul_(keep).addcdiv_(slot.first_moment, denominator, -rate / correction1);
}

void Optimizer::update_with_muon(const Slot& slot, int64_t step, double rate,
                                 const Tensor& scale) const {
  const int64_t rows = slot.weights.size(0), columns = slot.weights.size(1);
  const float momentum = muon_momentum(step);
  Tensor direction;
  if (use_kernels_) {
    direction = torch::empty({rows, columns});
    kernels::muon_direction(rows, columns, momentum, scale.item<float>(),
                            floats(slot.weights.grad()), floats(slot.first_moment),
                            floats(direction));
  } else {
    const Tensor gradient = slot.weights.grad() * scale;
    slot.first_moment.lerp_(gradient, 1 - momentum);
    direction = orthogonalized(gradient.lerp(slot.first_moment, momentum));
  }
  // A tall matrix spreads the same update over more outputs.
  const double size = rate * std::sqrt(std::max(1.0, static_cast<double>(rows) / columns));
  slot.weights.detach().mul_(1 - rate * slot.weight_decay).sub_(direction, size);
}

void Optimizer::share_among_ranks(Tensor Slot::* member) const {
  for (int64_t owner = 0; owner < ranks_.count; ++owner) {
    Tensors owned;
    for (size_t i = owner; i < muon_.size(); i += ranks_.count) owned.push_back(muon_[i].*member);
    ranks_.broadcast(owned, owner);
  }
}

NamedTensors Optimizer::state() {
  share_among_ranks(&Slot::first_moment);
  NamedTensors state;
  for (const Slot& slot : muon_) state[slot.name + ".momentum"] = slot.first_moment;
  for (const Slot& slot : adam_) {
    state[slot.name + ".mean"] = slot.first_moment;
    state[slot.name + ".square"] = slot.second_moment;
  }
  return state;
}

}  // namespace intibah
