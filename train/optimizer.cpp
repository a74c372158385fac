#include "train/optimizer.h"

#include "model/fast/fast.h"
#include "model/newton_schulz.h"

namespace intibah {
namespace {

// The rate of the norms' gains is low, or they would grow to undo the weight decay.
constexpr double kGainRate = 0.002;

// Newton–Schulz steps, which set the singular values of matrices, [N, rows, columns], to about 1.
Tensor orthogonalized(const Tensor& matrices, torch::ScalarType matmul_type) {
  if (matrices.size(1) > matrices.size(2)) return orthogonalized(matrices.mT(), matmul_type).mT();
  const auto [a, b, c] = kNewtonSchulz;
  Tensor x = (matrices / (matrices.norm(2, {1, 2}, /*keepdim=*/true) + 1e-7)).to(matmul_type);
  for (int step = 0; step < kNewtonSchulzSteps; ++step) {
    const Tensor gram = x.bmm(x.mT());
    x = a * x + (b * gram + c * gram.bmm(gram)).bmm(x);
  }
  return x.to(matrices.dtype());
}

}  // namespace

Tensors muon_directions(const Tensors& gradients, const Tensors& means, float beta,
                        Backend backend) {
  if (fast::has_kernels(gradients[0], backend))
    return {fast::muon_direction(gradients.at(0), means[0], beta, backend.precision)};
  at::_foreach_lerp_(means, gradients, 1 - beta);
  const Tensor nesterov = torch::stack(gradients).lerp(torch::stack(means), beta);
  return orthogonalized(nesterov, backend.matmul_type(nesterov)).contiguous().unbind();
}

Optimizer::Optimizer(const Gpt& model, OptimizerSettings settings, Backend backend, Ranks ranks)
    : backend_(backend), ranks_(ranks) {
  for (const auto& [name, weights] : named_weights(model)) {
    if (name == kInputEmbeddings || name == kOutputEmbeddings) continue;
    const bool is_gain = weights.dim() != 2 || weights.size(0) == 1 || weights.size(1) == 1;
    const bool is_block_matrix = !is_gain && name.starts_with("model.layers.");
    const bool uses_muon = is_block_matrix && settings.kind == OptimizerKind::muon;
    const double other_rate = (is_gain ? kGainRate : kEmbeddingRate) * settings.rate_factor();
    const double other_decay = is_gain ? 0 : settings.embedding_decay();
    std::vector<Parameter>& group = uses_muon ? muon_ : adam_;
    group.push_back({.name = name,
                     .weights = weights,
                     .mean = torch::zeros_like(weights),
                     .square = uses_muon ? Tensor() : torch::zeros_like(weights),
                     .rate = is_block_matrix ? settings.learning_rate : other_rate,
                     .weight_decay = is_block_matrix ? settings.weight_decay : other_decay});
  }
  // Largest first, which balances the ranks and the threads, and equal shapes together.
  std::ranges::stable_sort(muon_, std::greater(), [](const Parameter& one) {
    return std::pair(one.weights.numel(), one.weights.size(0));
  });
}

Tensors Optimizer::parameters() const {
  Tensors all;
  for (const Parameter& one : muon_) all.push_back(one.weights);
  for (const Parameter& one : adam_) all.push_back(one.weights);
  return all;
}

Strings Optimizer::names() const {
  Strings all;
  for (const Parameter& one : muon_) all.push_back(one.name);
  for (const Parameter& one : adam_) all.push_back(one.name);
  return all;
}

void Optimizer::update(int64_t step, double lr_scale) {
  update_with_muon(step, lr_scale);
  const Tensor steps_taken = torch::full({}, step + 1.0F, adam_[0].weights.device());
  for (const Parameter& one : adam_) {
    at::_fused_adamw_({one.weights.detach()}, {one.weights.grad()}, {one.mean}, {one.square}, {},
                      {steps_taken}, one.rate * lr_scale, /*beta1=*/0.8, /*beta2=*/0.99,
                      one.weight_decay, /*eps=*/1e-10, /*amsgrad=*/false, /*maximize=*/false);
  }
}

void Optimizer::update_with_muon(int64_t step, double lr_scale) {
  // The kernel takes one matrix on each thread. Tensor code takes all those of one shape together,
  // because a GPU needs longer to start a small matmul than to do it.
  struct Group {
    Tensors weights, gradients, means;
  };
  std::vector<Group> groups;
  for (size_t i = ranks_.rank; i < muon_.size(); i += ranks_.count) {
    const Tensor& weights = muon_[i].weights;
    if (groups.empty() || fast::has_kernels(weights, backend_) ||
        groups.back().weights[0].sizes() != weights.sizes())
      groups.emplace_back();
    groups.back().weights.push_back(weights.detach());
    groups.back().gradients.push_back(weights.grad());
    groups.back().means.push_back(muon_[i].mean);
  }
  // Momentum starts low, while the gradients change quickly.
  const float beta = std::lerp(0.85, 0.95, std::min(1.0, step / 300.0));
  const auto update_group = [&](int64_t n) {
    const auto& [weights, gradients, means] = groups[n];
    const double rate = muon_[0].rate * lr_scale;
    // A tall matrix spreads the same update over more outputs, so it takes a longer step.
    const double tallness = std::max(1.0, 1.0 * weights[0].size(0) / weights[0].size(1));
    at::_foreach_mul_(weights, 1 - rate * muon_[0].weight_decay);
    at::_foreach_sub_(weights, muon_directions(gradients, means, beta, backend_),
                      rate * std::sqrt(tallness));
  };
  if (fast::has_kernels(adam_[0].weights, backend_)) {
    fast::parallel_each(std::ssize(groups), update_group);
  } else {
    for (int64_t n = 0; n < std::ssize(groups); ++n) update_group(n);
  }
  broadcast_from_owners(&Parameter::weights);
}

void Optimizer::broadcast_from_owners(Tensor Parameter::* member) const {
  Tensors tensors;
  for (const Parameter& one : muon_) tensors.push_back(one.*member);
  ranks_.broadcast(tensors);
}

NamedTensors Optimizer::state() {
  broadcast_from_owners(&Parameter::mean);
  NamedTensors state;
  for (const Parameter& one : muon_) state[one.name + ".momentum"] = one.mean;
  for (const Parameter& one : adam_) {
    state[one.name + ".mean"] = one.mean;
    state[one.name + ".square"] = one.square;
  }
  return state;
}

}  // namespace intibah
