#include "train/trainer.h"

#include <ranges>

#include "base/error.h"
#include "train/cost.h"
#include "train/softmax.h"

namespace intibah {
namespace {

// The place of each of `ids` in `pieces`, which holds them all.
Tensor places_in(const Tensor& pieces, const Tensor& ids, int64_t vocab_size) {
  return torch::empty({vocab_size}, torch::kLong)
      .index_copy_(0, pieces, torch::arange(pieces.numel()))
      .take(ids);
}

Tensor empty_parameter(const Gpt& model) {
  return torch::empty({0}, model.device()).requires_grad_();
}

}  // namespace

Trainer::Trainer(const Gpt& model, const StepSettings& settings, Backend backend, Ranks ranks,
                 const Vocabulary& vocabulary)
    : model_(model),
      settings_(settings),
      backend_(backend),
      ranks_(ranks),
      optimizer_(model, settings.optimizer, backend, ranks, !settings.has_lazy_tables()),
      rows_(settings.has_lazy_tables()
                ? EmbeddingMatrices{empty_parameter(model), empty_parameter(model)}
                : model.embeddings()),
      gradients_(in_backward_order(), ranks) {
  if (!settings.has_lazy_tables()) return;
  const SharedVectors shared = settings.rows == Rows::letters ? vocabulary.shared : SharedVectors();
  const double proportion = settings.optimizer.proportion(),
               decay = settings.optimizer.weight_decay;
  const EmbeddingMatrices initial = model.embeddings();
  tables_.emplace_back(initial.input, shared, kEmbeddingRate * proportion, decay, backend);
  tables_.emplace_back(initial.output, shared, kOutputRate * proportion, 2 * decay, backend);
  if (settings.softmax == Softmax::sampled)
    sampling_bias_ = sampling_bias(vocabulary.shares, tokens_per_step());
}

std::vector<Gradients::Parameter> Trainer::in_backward_order() const {
  const EmbeddingMatrices tables = model_.embeddings();
  std::vector<Gradients::Parameter> order{{rows_.output}};
  const Tensors all = model_.parameters();
  for (const Tensor& weights : all | std::views::reverse) {
    if (!weights.is_same(tables.input) && !weights.is_same(tables.output))
      order.push_back({weights, optimizer_.owner(weights)});
  }
  order.push_back({rows_.input});
  return order;
}

Trainer::Batch Trainer::make_batch(const Tensor& sequences, int64_t step) {
  const Tensor ids = sequences.slice(1, 0, -1), targets = sequences.slice(1, 1);
  if (tables_.empty()) return {ids, targets};
  const int64_t vocab_size = model_.config().vocab_size;
  const bool sampled = settings_.softmax == Softmax::sampled;
  const Tensor read = distinct_pieces(ids, vocab_size);
  const Tensor scored = sampled
                            ? sampled_pieces(targets, vocab_size, mix(mix(3, settings_.seed), step))
                            : torch::arange(vocab_size);
  fast::Jobs jobs;
  rows_.input.set_data(tables_[0].use(read, jobs));
  rows_.output.set_data(tables_[1].use(scored, jobs));
  fast::run_jobs(jobs);
  if (sampled) rows_.logit_bias = sampling_bias_.take(scored).to(model_.device());
  return {places_in(read, ids, vocab_size), places_in(scored, targets, vocab_size)};
}

Tensor Trainer::run_passes(const Batch& batch, int64_t step) {
  const torch::Device device = model_.device();
  const Dropout dropout{static_cast<float>(settings_.dropout), mix(mix(2, settings_.seed), step)};
  // On a GPU, LibTorch's attention draws its own dropout masks.
  if (!device.is_cpu()) torch::manual_seed(mix(dropout.seed, ranks_.rank));

  const Tensor ids = batch.ids.to(device), targets = batch.targets.to(device);
  const auto [mine, my_end] = ranks_.shard(ids.size(0));
  const Passes passes = plan_passes(model_.config(), settings_, backend_, device, my_end - mine);
  Tensors losses(passes.lanes);
  const auto run_lane = [&](int64_t lane, int64_t /*count*/) {
    const auto start_of = [&](int64_t n) { return mine + (my_end - mine) * n / passes.lanes; };
    const Tensor& loss = losses[lane] = torch::zeros({}, device);
    for (int64_t first = start_of(lane), end = start_of(lane + 1); first < end;
         first += passes.sequences) {
      const int64_t count = std::min(passes.sequences, end - first);
      const Tensor its_targets = targets.narrow(0, first, count);
      const double fraction = static_cast<double>(count) / settings_.sequences();
      const ForwardOptions options{backend_, {dropout.rate, dropout.seed, first}};
      const Tensor part =
          model_.loss(ids.narrow(0, first, count), its_targets, rows_, options).mean * fraction;
      gradients_.add(lane, part, first + count == end);
      loss.add_(part.detach());
      // The bias made each target seem likelier than the full softmax would find it.
      if (rows_.logit_bias.defined())
        loss.add_(rows_.logit_bias.take(its_targets).mean(), fraction);
    }
  };
  gradients_.start(passes.lanes);
  fast::Jobs jobs;
  fast::add_jobs(jobs, passes.lanes, 1, run_lane);
  fast::run_jobs(jobs);
  return torch::stack(losses).sum();
}

double Trainer::step(const Tensor& sequences, int64_t step, double lr_scale) {
  const torch::Device device = model_.device();
  const Batch batch = make_batch(sequences, step);
  const Tensor my_loss = run_passes(batch, step);
  const Tensor totals = torch::stack({my_loss, gradients_.finish()});
  ranks_.start_sum(totals);
  ranks_.wait();

  const Tensor loss = totals[0], norm = totals[1].sqrt();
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
  fast::Jobs jobs;
  if (!tables_.empty()) {
    tables_[0].update(rows_.input.grad(), step, lr_scale, scale, jobs);
    tables_[1].update(rows_.output.grad(), step, lr_scale, scale, jobs);
  }
  optimizer_.update(step, lr_scale, scale, jobs);
  if (!device.is_cpu()) require_finite();
  return loss.item<double>();
}

void Trainer::fold() const {
  if (tables_.empty()) return;
  model_.embeddings().input.detach().copy_(tables_[0].all_rows());
  model_.embeddings().output.detach().copy_(tables_[1].all_rows());
}

NamedTensors Trainer::state() {
  NamedTensors state = optimizer_.state();
  for (size_t n = 0; n < tables_.size(); ++n) {
    for (const auto& [name, tensor] : tables_[n].state())
      state[(n == 0 ? "model.embed_tokens.weight." : "lm_head.weight.") + name] = tensor;
  }
  return state;
}

}  // namespace intibah
