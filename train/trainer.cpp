#include "train/trainer.h"

#include "base/error.h"
#include "model/score.h"
#include "train/softmax.h"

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

// The place of each of `ids` in `pieces`, which holds them all.
Tensor places_in(const Tensor& pieces, const Tensor& ids, int64_t vocab_size) {
  return torch::empty({vocab_size}, torch::kLong)
      .index_copy_(0, pieces, torch::arange(pieces.numel()))
      .take(ids);
}

// About how many pieces a step scores. The power is fitted to Arabic books at 32,768 pieces.
double scored_per_step(const ModelConfig& config, const StepSettings& settings) {
  if (settings.softmax == Softmax::full) return config.vocab_size;
  return std::min<double>(config.vocab_size,
                          kDrawnPieces + 2 * std::pow(settings.sequences() * config.context, 0.84));
}

}  // namespace

Trainer::Trainer(const Gpt& model, const StepSettings& settings, Backend backend, Ranks ranks,
                 const Vocabulary& vocabulary)
    : model_(model),
      settings_(settings),
      backend_(backend),
      ranks_(ranks),
      optimizer_(model, settings.optimizer, backend, ranks, !settings.has_lazy_tables()) {
  if (!settings.has_lazy_tables()) return;
  const SharedVectors shared = settings.rows == Rows::letters ? vocabulary.shared : SharedVectors();
  const double proportion = settings.optimizer.proportion(),
               decay = settings.optimizer.weight_decay;
  const PieceRows initial = model.tables();
  tables_.emplace_back(initial.embeddings, shared, kEmbeddingRate * proportion, decay, backend);
  tables_.emplace_back(initial.to_logits, shared, kOutputRate * proportion, 2 * decay, backend);
  if (settings.softmax == Softmax::sampled)
    sampling_bias_ = sampling_bias(vocabulary.shares, tokens_per_step());
}

Trainer::Batch Trainer::make_batch(const Tensor& sequences, int64_t step) const {
  const Tensor ids = sequences.slice(1, 0, -1), targets = sequences.slice(1, 1);
  if (tables_.empty()) return {ids, targets, model_.tables()};
  const int64_t vocab_size = model_.config().vocab_size;
  const bool sampled = settings_.softmax == Softmax::sampled;
  const Tensor read = ids.flatten().bincount().nonzero().squeeze(1);
  const Tensor scored = sampled
                            ? sampled_pieces(targets, vocab_size, mix(mix(3, settings_.seed), step))
                            : torch::arange(vocab_size);
  return {places_in(read, ids, vocab_size),
          places_in(scored, targets, vocab_size),
          {tables_[0].rows(read).requires_grad_(), tables_[1].rows(scored).requires_grad_(),
           sampled ? sampling_bias_.take(scored).to(model_.device()) : Tensor()},
          read,
          scored};
}

Tensor Trainer::backward(const Batch& batch, int64_t step) const {
  const torch::Device device = model_.device();
  Pass pass{.backend = backend_,
            .dropout = {static_cast<float>(settings_.dropout), mix(mix(2, settings_.seed), step)}};
  // On a GPU, LibTorch's attention draws its own dropout masks.
  if (!device.is_cpu()) torch::manual_seed(mix(pass.dropout.seed, ranks_.rank));

  const Tensor ids = batch.ids.to(device), targets = batch.targets.to(device);
  Tensor loss = torch::zeros({}, device);
  const auto [mine, end] = ranks_.shard(ids.size(0));
  const int64_t most = pass_size(model_.config(), settings_, device);
  for (int64_t first = mine; first < end; first += most) {
    const int64_t count = std::min(most, end - first);
    pass.dropout.first_sequence = first;
    const Tensor its_targets = targets.narrow(0, first, count);
    const double fraction = static_cast<double>(count) / settings_.sequences();
    const Tensor part =
        model_.loss(ids.narrow(0, first, count), its_targets, batch.rows, pass).mean * fraction;
    part.backward();
    loss.add_(part.detach());
    // The bias made each target seem likelier than the full softmax would find it.
    if (batch.rows.logit_bias.defined())
      loss.add_(batch.rows.logit_bias.take(its_targets).mean(), fraction);
  }
  return loss;
}

double Trainer::step(const Tensor& sequences, int64_t step, double lr_scale) {
  const torch::Device device = model_.device();
  const Batch batch = make_batch(sequences, step);
  Tensors parameters = model_.parameters(), gradients;
  for (Tensor& parameter : parameters) {
    if (parameter.is_same(model_.tables().embeddings)) parameter = batch.rows.embeddings;
    if (parameter.is_same(model_.tables().to_logits)) parameter = batch.rows.to_logits;
    parameter.mutable_grad().reset();
  }
  const Tensor loss = backward(batch, step);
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
  if (!tables_.empty()) {
    tables_[0].update(batch.read_pieces, batch.rows.embeddings.grad(), step, lr_scale, scale);
    tables_[1].update(batch.scored_pieces, batch.rows.to_logits.grad(), step, lr_scale, scale);
  }
  if (!device.is_cpu()) require_finite();
  return loss.item<double>();
}

void Trainer::fold() const {
  if (tables_.empty()) return;
  const Tensor all = torch::arange(model_.config().vocab_size);
  model_.tables().embeddings.detach().copy_(tables_[0].rows(all));
  model_.tables().to_logits.detach().copy_(tables_[1].rows(all));
}

NamedTensors Trainer::state() {
  NamedTensors state = optimizer_.state();
  for (size_t n = 0; n < tables_.size(); ++n) {
    for (const auto& [name, tensor] : tables_[n].state())
      state[(n == 0 ? "model.embed_tokens.weight." : "lm_head.weight.") + name] = tensor;
  }
  return state;
}

double work_per_step(const ModelConfig& config, const StepSettings& settings) {
  ModelConfig scored = config;
  scored.vocab_size = static_cast<int64_t>(scored_per_step(config, settings));
  return scored.work_per_token() * settings.sequences() * config.context;
}

double training_memory(const ModelConfig& config, const StepSettings& settings, Backend backend) {
  const double tokens = 1.0 * pass_size(config, settings, torch::kCPU) * config.context;
  const double scored = scored_per_step(config, settings);
  double per_token = config.layers * (8.0 * config.width + 3.0 * config.feed_forward) + scored / 2;
  if (backend.kernels == Kernels::reference) {
    per_token = 3 * per_token + 2 * scored + (config.layers + 4.0) * config.heads * config.context;
  }
  constexpr double kProgram = 200e6, kCopies = 5;  // Weights, two gradients and two moments.
  double weights = kCopies * config.parameters();
  // A lazy table has no gradient or moments of its own size, but about as many shared vectors.
  if (settings.softmax == Softmax::sampled) weights -= 2.0 * config.vocab_size * config.width;
  return kProgram + sizeof(float) * (weights + tokens * per_token) +
         sizeof(int64_t) * 1.0 * settings.sequences() * config.context;
}

}  // namespace intibah
