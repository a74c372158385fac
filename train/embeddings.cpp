#include "train/embeddings.h"

#include "model/fast/fast.h"

namespace intibah {
namespace {

// Random negatives a step. The batch's own targets already act as negatives, so 512 trained no
// better than 128.
constexpr int64_t kNegatives = 128;
constexpr double kOutputRate = 0.006;
// A shared vector moves many rows, so it learns more slowly.
constexpr float kSharedRateFactor = 0.35;
constexpr float kSquareBeta = 0.99, kSquareEpsilon = 1e-10;

// The distinct pieces among `ids`, and each id's index among them.
std::pair<Tensor, Tensor> distinct_pieces(const Tensor& ids, int64_t vocab_size) {
  const Tensor indices = ids.clone(torch::MemoryFormat::Contiguous);
  std::vector<int32_t> index_of(vocab_size, -1);
  std::vector<int64_t> pieces;
  for (int64_t& id : std::span(indices.data_ptr<int64_t>(), indices.numel())) {
    if (index_of.at(id) < 0) {
      index_of[id] = std::ssize(pieces);
      pieces.push_back(id);
    }
    id = index_of[id];
  }
  return {torch::tensor(pieces), indices};
}

// [V]: -log q, where q is the probability that a piece is scored in a step of `tokens` targets.
// Added to its logit, that weights its term in the softmax's denominator by 1/q (importance
// sampling). So the model learns the logits of the full softmax.
Tensor sampling_bias(const Tensor& frequencies, int64_t tokens) {
  const double never_drawn = std::pow(1 - 1.0 / frequencies.numel(), kNegatives);
  const Tensor never_a_target = (1 - frequencies.to(torch::kDouble)).pow(tokens);
  return -(1 - never_a_target * never_drawn).log().to(torch::kFloat);
}

}  // namespace

EmbeddingTrainer::EmbeddingTrainer(const Gpt& model, EmbeddingSettings settings,
                                   OptimizerSettings optimizer, const Vocabulary& vocabulary,
                                   Backend backend)
    : softmax_(settings.softmax),
      frequencies_(vocabulary.frequencies),
      input_(model.embeddings().input,
             settings.sharing == Sharing::letters ? vocabulary.shared : VectorLists(),
             kEmbeddingRate * optimizer.rate_factor(), optimizer.embedding_decay(), backend),
      // Weight decay is multiplied by the rate, which is low here, so it is doubled.
      output_(model.embeddings().output,
              settings.sharing == Sharing::letters ? vocabulary.shared : VectorLists(),
              kOutputRate * optimizer.rate_factor(), 2 * optimizer.embedding_decay(), backend) {}

StepInputs EmbeddingTrainer::gather(const Tensor& sequences, uint64_t seed) {
  const int64_t vocab_size = frequencies_.numel();
  const Tensor ids = sequences.slice(1, 0, -1), targets = sequences.slice(1, 1);
  StepInputs batch{.targets = targets};
  std::tie(batch.input_pieces, batch.ids) = distinct_pieces(ids, vocab_size);
  if (softmax_ == Softmax::full) {
    batch.output_pieces = torch::arange(vocab_size);
  } else {
    std::vector<int64_t> negatives(kNegatives);
    for (int64_t n = 0; n < kNegatives; ++n) negatives[n] = mix(seed, n) % vocab_size;
    const auto [pieces, indices] =
        distinct_pieces(torch::cat({targets.flatten(), torch::tensor(negatives)}), vocab_size);
    batch.output_pieces = pieces;
    batch.targets = indices.slice(0, 0, targets.numel()).view_as(targets);
    if (!logit_bias_.defined()) logit_bias_ = sampling_bias(frequencies_, targets.numel());
    batch.embeddings.logit_bias = logit_bias_.take(pieces);
    batch.loss_correction = logit_bias_.take(targets).mean().item<double>();
  }
  batch.embeddings.input = input_.rows(batch.input_pieces).requires_grad_();
  batch.embeddings.output = output_.rows(batch.output_pieces).requires_grad_();
  for (Tensor* tensor : {&batch.ids, &batch.targets, &batch.embeddings.logit_bias}) {
    if (tensor->defined()) *tensor = tensor->to(batch.embeddings.input.device());
  }
  return batch;
}

void EmbeddingTrainer::update(const StepInputs& batch, int64_t step, double lr_scale) {
  input_.update(batch.input_pieces, batch.embeddings.input.grad(), step, lr_scale);
  output_.update(batch.output_pieces, batch.embeddings.output.grad(), step, lr_scale);
}

void EmbeddingTrainer::write_to(const Gpt& model) const {
  const Tensor all = torch::arange(frequencies_.numel());
  model.embeddings().input.detach().copy_(input_.rows(all));
  model.embeddings().output.detach().copy_(output_.rows(all));
}

NamedTensors EmbeddingTrainer::state() const {
  NamedTensors state = input_.state(kInputEmbeddings);
  state.merge(output_.state(kOutputEmbeddings));
  return state;
}

int64_t expected_candidates(int64_t vocab_size, int64_t tokens) {
  // The number of distinct targets is fitted to Arabic books at 32,768 pieces.
  return std::min<int64_t>(vocab_size, kNegatives + std::llround(2 * std::pow(tokens, 0.84)));
}

SparseEmbedding::SparseEmbedding(const Tensor& initial, const VectorLists& shared, double rate,
                                 double weight_decay, Backend backend)
    : lists_(initial.size(0)),
      rate_(rate),
      weight_decay_(weight_decay),
      use_kernels_(fast::has_kernels(initial, backend)) {
  const int32_t pieces = initial.size(0);
  int32_t count = pieces;
  for (int32_t piece = 0; piece < pieces; ++piece) {
    lists_[piece].push_back(piece);
    if (shared.empty()) continue;
    for (const int32_t vector : shared.at(piece)) {
      lists_[piece].push_back(pieces + vector);
      count = std::max(count, pieces + vector + 1);
    }
  }
  vectors_ = torch::zeros({count, initial.size(1)}, initial.device());
  vectors_.slice(0, 0, pieces).copy_(initial.detach());
  squares_ = torch::zeros({count}, initial.device());
}

Tensor SparseEmbedding::rows(const Tensor& pieces) const {
  const float scale = scale_.item<float>();
  if (use_kernels_) return fast::sum_vectors(vectors_, lists_, pieces, scale);
  const auto [vector_ids, row_ids] = uses(pieces);
  const Tensor sums = torch::zeros({pieces.numel(), vectors_.size(1)}, vectors_.device());
  return sums.index_add_(0, row_ids, vectors_.index_select(0, vector_ids)) * scale;
}

void SparseEmbedding::update(const Tensor& pieces, const Tensor& gradient, int64_t step,
                             double lr_scale) {
  scale_ *= 1 - rate_ * lr_scale * weight_decay_;
  // The stored vectors grow as the scale shrinks, and must not overflow.
  if (scale_.item<float>() < 1e-3) {
    vectors_ *= scale_.item<float>();
    scale_.fill_(1);
  }
  squares_ *= kSquareBeta;
  const float correction = 1 - std::pow(kSquareBeta, step + 1);  // The squares start at zero.
  const float rate = rate_ * lr_scale / scale_.item<float>();
  if (use_kernels_)
    return fast::sparse_rmsprop(vectors_, squares_, lists_, pieces, gradient,
                                {kSquareBeta, kSquareEpsilon, correction, rate},
                                rate * kSharedRateFactor);

  const auto [vector_ids, row_ids] = uses(pieces);
  const Tensor gradients =
      torch::zeros_like(vectors_).index_add_(0, vector_ids, gradient.index_select(0, row_ids));
  squares_ += (1 - kSquareBeta) * gradients.square().mean(1);
  Tensor rates = rate / ((squares_ / correction).sqrt() + kSquareEpsilon);
  rates.slice(/*dim=*/0, /*start=*/std::ssize(lists_)) *= kSharedRateFactor;
  vectors_ -= rates.unsqueeze(1) * gradients;
}

NamedTensors SparseEmbedding::state(const std::string& prefix) const {
  return {
      {prefix + ".vectors", vectors_}, {prefix + ".square", squares_}, {prefix + ".scale", scale_}};
}

std::pair<Tensor, Tensor> SparseEmbedding::uses(const Tensor& pieces) const {
  std::vector<int64_t> vector_ids, row_ids;
  for (int64_t row = 0; row < pieces.numel(); ++row) {
    for (const int32_t vector : lists_[pieces.data_ptr<int64_t>()[row]]) {
      vector_ids.push_back(vector);
      row_ids.push_back(row);
    }
  }
  return {torch::tensor(vector_ids, vectors_.device()), torch::tensor(row_ids, vectors_.device())};
}

}  // namespace intibah
