#include "train/trainer.h"

#include "base/error.h"
#include "model/score.h"

namespace intibah {
namespace {

int64_t pass_size(const ModelConfig& config, const StepSettings& settings, torch::Device device) {
  if (!device.is_cpu()) return settings.batch_size;
  return std::min(settings.batch_size, sequences_per_pass(config, device));
}

Tensor norm_of(const Tensors& tensors) {
  Tensors squares;
  for (const Tensor& x : tensors) squares.push_back(x.view(-1).dot(x.view(-1)));
  return torch::stack(squares).sum().sqrt();
}

}  // namespace

Trainer::Trainer(const Gpt& model, const StepSettings& settings, Backend backend, Ranks ranks)
    : model_(model),
      settings_(settings),
      backend_(backend),
      ranks_(ranks),
      optimizer_(model, settings.optimizer, backend, ranks) {}

double Trainer::step(const Tensor& sequences, int64_t step, double lr_scale) {
  const torch::Device device = model_.device();
  Pass pass{.backend = backend_,
            .dropout = {static_cast<float>(settings_.dropout), mix(mix(2, settings_.seed), step),
                        ranks_.shard(settings_.sequences()).first}};
  // On a GPU, LibTorch's attention draws its own dropout masks.
  if (!device.is_cpu()) torch::manual_seed(mix(pass.dropout.seed, ranks_.rank));

  Tensors parameters = model_.parameters(), gradients;
  for (Tensor& parameter : parameters) parameter.mutable_grad().reset();
  const Tensor loss = torch::zeros({}, device);
  for (const Tensor& ids :
       sequences.to(device).split(pass_size(model_.config(), settings_, device))) {
    const double fraction = static_cast<double>(ids.size(0)) / settings_.sequences();
    const Tensor part = model_.loss(ids.slice(1, 0, -1), ids.slice(1, 1), pass).mean * fraction;
    part.backward();
    loss.add_(part.detach());
    pass.dropout.first_sequence += ids.size(0);
  }
  for (const Tensor& parameter : parameters) gradients.push_back(parameter.grad());
  ranks_.sum(gradients);
  ranks_.sum({loss});

  const Tensor norm = norm_of(gradients);
  const auto require_finite = [&] {
    if (std::isfinite((loss + norm).item<double>())) return;
    throw UserError(
        "training diverged at step {}: the loss is {:.4g} and the gradient's norm {:.4g}. "
        "The checkpoints are untouched. Start again with a --learning-rate below {}.",
        step + 1, loss.item<double>(), norm.item<double>(), settings_.optimizer.learning_rate);
  };
  if (device.is_cpu()) require_finite();
  const Tensor scale = settings_.clip > 0 ? (norm / settings_.clip).clamp_min(1).reciprocal()
                                          : torch::ones_like(norm);
  optimizer_.update(step, lr_scale, scale);
  if (!device.is_cpu()) require_finite();
  return loss.item<double>();
}

double training_memory(const ModelConfig& config, const StepSettings& settings, Backend backend) {
  const double tokens = 1.0 * pass_size(config, settings, torch::kCPU) * config.context;
  double per_token =
      config.layers * (8.0 * config.width + 3.0 * config.feed_forward) + config.vocab_size / 2.0;
  if (backend.kernels == Kernels::reference) {
    per_token = 3 * per_token + 2.0 * config.vocab_size +
                (config.layers + 4.0) * config.heads * config.context;
  }
  constexpr double kProgram = 200e6, kCopies = 5;  // Weights, two gradients and two moments.
  return kProgram + sizeof(float) * (kCopies * config.parameters() + tokens * per_token) +
         sizeof(int64_t) * 1.0 * settings.sequences() * config.context;
}

}  // namespace intibah
