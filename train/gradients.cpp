#include "train/gradients.h"

#include "model/fast/fast.h"

namespace intibah {
namespace {

constexpr int64_t kNumbersInAJob = 1 << 15;

Tensor stretch(const Tensor& x, int64_t first, int64_t count) {
  return x.view(-1).narrow(0, first, count);
}

Tensor sum_of_squares(const Tensors& tensors, torch::Device device) {
  if (tensors.empty()) return torch::zeros({}, device);
  if (!device.is_cpu()) return torch::stack(at::_foreach_norm(tensors)).square().sum();
  fast::Jobs jobs;
  std::vector<float> squares;
  for (const Tensor& x : tensors) {
    fast::add_jobs(jobs, x.numel(), kNumbersInAJob,
                   [&, at = jobs.size()](int64_t first, int64_t count) {
                     const Tensor part = stretch(x, first, count);
                     squares[at + first / kNumbersInAJob] = part.dot(part).item<float>();
                   });
  }
  squares.resize(jobs.size());
  fast::run_jobs(jobs);
  return torch::tensor(squares).sum();
}

}  // namespace

Gradients::Gradients(std::vector<Parameter> parameters, Ranks ranks)
    : parameters_(std::move(parameters)), ranks_(ranks) {
  // A GPU would have to stop for each copy to the host.
  if (ranks.count == 1 || !parameters_[0].weights.is_cpu()) return;
  for (size_t i = 0; i < parameters_.size(); ++i) {
    hooks_.push_back(parameters_[i].weights.register_hook([this, i](const Tensor& gradient) {
      if (!sending_) return;
      keep(0, i, gradient);
      ready_[i] = true;
      send_those_ready();
    }));
  }
}

Gradients::~Gradients() {
  for (size_t i = 0; i < hooks_.size(); ++i) parameters_[i].weights.remove_hook(hooks_[i]);
}

void Gradients::start(int64_t lanes) {
  for (const Parameter& parameter : parameters_) parameter.weights.mutable_grad().reset();
  sums_.assign(lanes, Tensors(parameters_.size()));
  ready_.assign(parameters_.size(), false);
  sent_ = 0;
  sending_ = false;
}

void Gradients::add(int64_t lane, const Tensor& loss, bool is_last) {
  if (is_last && !hooks_.empty() && sums_.size() == 1) sending_ = true;
  Tensors weights;
  for (const Parameter& parameter : parameters_) weights.push_back(parameter.weights);
  const Tensors gradients = torch::autograd::grad({loss}, weights);
  if (sending_) return;  // The hooks have kept them.
  for (size_t i = 0; i < gradients.size(); ++i) keep(lane, i, gradients[i]);
}

void Gradients::keep(int64_t lane, size_t index, const Tensor& gradient) {
  Tensor& sum = sums_[lane][index];
  sum = sum.defined() ? sum.add_(gradient) : gradient.contiguous();
}

// In the order of the parameters, which is the same on every rank.
void Gradients::send_those_ready() {
  for (; sent_ < ready_.size() && ready_[sent_]; ++sent_)
    ranks_.start_sum(sums_[0][sent_], parameters_[sent_].owner);
}

Tensor Gradients::finish() {
  fast::Jobs jobs;
  for (size_t i = 0; i < parameters_.size() && sums_.size() > 1; ++i) {
    fast::add_jobs(jobs, sums_[0][i].numel(), kNumbersInAJob, [&, i](int64_t first, int64_t count) {
      const Tensor total = stretch(sums_[0][i], first, count);
      for (const Tensors& lane : std::span(sums_).subspan(1))
        total.add_(stretch(lane[i], first, count));
    });
  }
  fast::run_jobs(jobs);
  ready_.assign(ready_.size(), true);
  send_those_ready();
  ranks_.wait();

  Tensors counted;  // Each by one rank.
  for (size_t i = 0; i < parameters_.size(); ++i) {
    const auto& [weights, owner] = parameters_[i];
    weights.mutable_grad() = sums_[0][i];
    if (ranks_.rank == (owner == kEveryRank ? static_cast<int64_t>(i) % ranks_.count : owner))
      counted.push_back(sums_[0][i]);
  }
  sums_.clear();
  return sum_of_squares(counted, parameters_[0].weights.device());
}

}  // namespace intibah
