#include "train/trainer.h"

#include "train/parallel.h"

namespace intibah {
namespace {

// Scales the gradients down if their norm, taken all together, is over `limit`. Returns that norm.
double clip_gradients(const Tensors& parameters, double limit) {
  Tensors squares;
  for (const Tensor& weights : parameters)
    squares.push_back(weights.grad().view(-1).dot(weights.grad().view(-1)));
  const double norm = torch::stack(squares).sum().sqrt().item<double>();
  if (limit > 0 && norm > limit) {
    for (const Tensor& weights : parameters) weights.grad().mul_(limit / norm);
  }
  return norm;
}

void require_finite(double loss, double norm, int64_t step, double learning_rate) {
  if (std::isfinite(loss + norm)) return;
  throw UserError(
      "training diverged at step {}: the loss is {:.4g} and the gradient's norm {:.4g}. "
      "The checkpoints are untouched. Start again with a --learning-rate below {}.",
      step + 1, loss, norm, learning_rate);
}

}  // namespace

Trainer::Trainer(const Gpt& model, const StepSettings& settings, const Vocabulary& vocabulary,
                 Backend backend, Ranks ranks)
    : model_(model),
      settings_(settings),
      backend_(backend),
      ranks_(ranks),
      optimizer_(model, settings.optimizer, backend, ranks),
      embeddings_(model, settings.embeddings, settings.optimizer, vocabulary, backend) {}

double Trainer::step(const Tensor& sequences, int64_t step, double lr_scale) {
  const StepInputs inputs =
      embeddings_.gather(sequences, random_seed(settings_.seed, Purpose::negatives, step));
  Tensors parameters = optimizer_.parameters();
  parameters.insert(parameters.end(), {inputs.embeddings.input, inputs.embeddings.output});
  const uint64_t dropout_seed = random_seed(settings_.seed, Purpose::dropout, step);

  // The forward and the backward pass of a micro-batch, which is `count` of the sequences.
  const auto forward_and_backward = [&](int64_t first, int64_t count) {
    const Tensor ids = inputs.ids.narrow(0, first, count);
    const Tensor targets = inputs.targets.narrow(0, first, count);
    const Dropout dropout{static_cast<float>(settings_.dropout), dropout_seed, first};
    const Tensor mean = model_.loss(ids, targets, inputs.embeddings, {backend_, dropout}).mean;
    const Tensor part = mean * count / settings_.sequences();
    const Tensors gradients = torch::autograd::grad({part}, parameters, {}, /*retain_graph=*/false,
                                                    /*create_graph=*/false, /*allow_unused=*/true);
    require_gradients(gradients);
    return LossAndGradients{part.detach(), gradients};
  };
  const double loss = accumulate_gradients(*this, parameters, dropout_seed, forward_and_backward);

  const double norm = clip_gradients(parameters, settings_.clip);
  require_finite(loss, norm, step, settings_.optimizer.learning_rate);
  optimizer_.update(step, lr_scale);
  embeddings_.update(inputs, step, lr_scale);
  model_.defer_embeddings([this] { embeddings_.write_to(model_); });
  return loss + inputs.loss_correction;
}

void Trainer::require_gradients(const Tensors& gradients) const {
  for (size_t n = 0; const std::string& name : optimizer_.names()) {
    if (gradients[n++].defined()) continue;
    throw UserError(
        "the loss does not depend on the parameter {}. Use it in the formula, or register it only "
        "under the option that uses it.",
        name);
  }
}

NamedTensors Trainer::state() {
  NamedTensors state = optimizer_.state();
  state.merge(embeddings_.state());
  return state;
}

}  // namespace intibah
