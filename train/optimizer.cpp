#include "train/optimizer.h"

#include "model/fast/fast.h"
#include "model/fast/kernels/kernels.h"

namespace intibah {
namespace {

// Low, or the gains would grow to undo the weight decay.
constexpr double kGainRate = 0.002;

float* floats(const Tensor& x) { return x.data_ptr<float>(); }

// Momentum starts low, while the gradients change quickly.
float muon_momentum(int64_t step) { return std::lerp(0.85, 0.95, std::min(1.0, step / 300.0)); }

// [N, rows, columns], with products in `type`.
Tensor orthogonalized(const Tensor& matrices, torch::ScalarType type) {
  if (matrices.size(1) > matrices.size(2)) return orthogonalized(matrices.mT(), type).mT();
  const auto [a, b, c] = kernels::kNewtonSchulz;
  Tensor x = (matrices / (matrices.norm(2, {1, 2}, /*keepdim=*/true) + 1e-7)).to(type);
  for (int step = 0; step < kernels::kNewtonSchulzSteps; ++step) {
    const Tensor gram = x.bmm(x.mT());
    x = a * x + (b * gram + c * gram.bmm(gram)).bmm(x);
  }
  return x.to(matrices.dtype());
}

}  // namespace

Optimizer::Optimizer(const Gpt& model, OptimizerSettings settings, Backend backend, Ranks ranks,
                     bool with_tables)
    : backend_(backend),
      use_kernels_(fast::has_kernels(model.parameters()[0], backend)),
      ranks_(ranks) {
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

void Optimizer::update(int64_t step, double lr_scale, const Tensor& gradient_scale,
                       const fast::Jobs& other_jobs) {
  const torch::NoGradGuard no_autograd;
  std::map<std::tuple<int64_t, int64_t>, std::vector<Slot>, std::greater<>>
      by_shape;  // Largest first.
  for (size_t i = ranks_.rank; i < muon_.size(); i += ranks_.count)
    by_shape[{muon_[i].weights.numel(), muon_[i].weights.size(0)}].push_back(muon_[i]);

  fast::Jobs jobs;
  for (const auto& [shape, slots] : by_shape)
    update_with_muon(slots, step, lr_scale, gradient_scale, jobs);
  for (const Slot& slot : adam_) update_with_adam(slot, step, lr_scale, gradient_scale, jobs);
  jobs.insert(jobs.end(), other_jobs.begin(), other_jobs.end());
  fast::run_jobs(jobs);
  share_among_ranks(&Slot::weights);
}

int64_t Optimizer::owner(const Tensor& weights) const {
  const auto found =
      std::ranges::find_if(muon_, [&](const Slot& slot) { return slot.weights.is_same(weights); });
  return found == muon_.end() ? kEveryRank : (found - muon_.begin()) % ranks_.count;
}

void Optimizer::update_with_adam(const Slot& slot, int64_t step, double lr_scale,
                                 const Tensor& scale, fast::Jobs& jobs) const {
  const double rate = slot.rate * lr_scale;
  constexpr float kBeta1 = 0.8, kBeta2 = 0.99, kEpsilon = 1e-10;
  const float correction1 = 1 - std::pow(kBeta1, step + 1),
              correction2 = 1 - std::pow(kBeta2, step + 1);
  const float keep = 1 - rate * slot.weight_decay;
  if (use_kernels_) {
    const kernels::AdamStep how{kBeta1,      kBeta2,
                                kEpsilon,    correction1,
                                correction2, static_cast<float>(rate),
                                keep,        scale.item<float>()};
    fast::add_jobs(jobs, slot.weights.numel(), 1 << 15, [&slot, how](int64_t i, int64_t count) {
      kernels::adam_update(count, how, floats(slot.weights.grad()) + i,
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

void Optimizer::update_with_muon(const std::vector<Slot>& slots, int64_t step, double lr_scale,
                                 const Tensor& scale, fast::Jobs& jobs) const {
  const int64_t rows = slots[0].weights.size(0), columns = slots[0].weights.size(1);
  const float momentum = muon_momentum(step);
  const double rate = slots[0].rate * lr_scale, keep = 1 - rate * slots[0].weight_decay;
  // A tall matrix spreads the same update over more outputs.
  const double size = rate * std::sqrt(std::max(1.0, static_cast<double>(rows) / columns));
  if (use_kernels_) {
    for (const Slot& slot : slots) {
      jobs.emplace_back([=, this] {
        const Tensor direction = torch::empty({rows, columns});
        kernels::muon_direction(rows, columns, momentum, scale.item<float>(),
                                floats(slot.weights.grad()), floats(slot.first_moment),
                                floats(direction), backend_.precision);
        slot.weights.detach().mul_(keep).sub_(direction, size);
      });
    }
    return;
  }
  // All the matrices go together, because a GPU takes longer to start a small product than to do
  // it.
  Tensors weights, gradients, moments;
  for (const Slot& slot : slots) {
    weights.push_back(slot.weights);
    gradients.push_back(slot.weights.grad());
    moments.push_back(slot.first_moment);
  }
  const Tensor gradient = torch::stack(gradients) * scale;
  at::_foreach_lerp_(moments, gradient.unbind(), 1 - momentum);
  const Tensor directions = orthogonalized(gradient.lerp(torch::stack(moments), momentum),
                                           backend_.matmul_type(gradient));
  at::_foreach_mul_(weights, keep);
  at::_foreach_sub_(weights, directions.contiguous().unbind(), size);
}

void Optimizer::share_among_ranks(Tensor Slot::* member) const {
  for (size_t i = 0; i < muon_.size(); ++i)
    ranks_.start_broadcast(muon_[i].*member, i % ranks_.count);
  ranks_.wait();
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
