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
constexpr double kInputMapRate = 0.3, kOutputMapRate = 0.054;
constexpr float kMapBeta = 0.9;

VectorLists shared_vectors(EmbeddingSettings settings, const Vocabulary& vocabulary) {
  return settings.sharing == Sharing::plain ? VectorLists() : vocabulary.shared;
}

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
      backend_(backend),
      frequencies_(vocabulary.frequencies),
      input_{kInputEmbeddings,
             {model.embeddings().input, shared_vectors(settings, vocabulary),
              kEmbeddingRate * optimizer.rate_factor(), optimizer.embedding_decay(), backend}},
      // Weight decay is multiplied by the rate, which is low here, so it is doubled.
      output_{kOutputEmbeddings,
              {model.embeddings().output, shared_vectors(settings, vocabulary),
               kOutputRate * optimizer.rate_factor(), 2 * optimizer.embedding_decay(), backend}} {
  if (settings.sharing != Sharing::counts) return;
  features_ = vocabulary.features.to(model.device());
  const Tensor zeros = torch::zeros({kCountFeatures, model.config().width}, model.device());
  input_.map = {zeros.clone(), zeros.clone(), kInputMapRate * optimizer.rate_factor()};
  output_.map = {zeros.clone(), zeros.clone(), kOutputMapRate * optimizer.rate_factor()};
}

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
  batch.embeddings.input = rows(input_, batch.input_pieces).requires_grad_();
  batch.embeddings.output = rows(output_, batch.output_pieces).requires_grad_();
  for (Tensor* tensor : {&batch.ids, &batch.targets, &batch.embeddings.logit_bias}) {
    if (tensor->defined()) *tensor = tensor->to(batch.embeddings.input.device());
  }
  return batch;
}

void EmbeddingTrainer::update(const StepInputs& batch, int64_t step, double lr_scale) {
  update(input_, batch.input_pieces, batch.embeddings.input.grad(), step, lr_scale);
  update(output_, batch.output_pieces, batch.embeddings.output.grad(), step, lr_scale);
}

void EmbeddingTrainer::write_to(const Gpt& model) const {
  constexpr int64_t kAtOnce = 8192;  // So that their features take little memory.
  const auto [input, output, no_bias] = model.embeddings();
  for (int64_t first = 0; first < input.size(0); first += kAtOnce) {
    const int64_t end = std::min(first + kAtOnce, input.size(0));
    input.detach().slice(0, first, end).copy_(rows(input_, torch::arange(first, end)));
    output.detach().slice(0, first, end).copy_(rows(output_, torch::arange(first, end)));
  }
}

NamedTensors EmbeddingTrainer::state() const {
  NamedTensors state;
  for (const Side* side : {&input_, &output_}) {
    const std::string name = side->name;
    state.merge(side->vectors.state(name));
    if (!features_.defined()) continue;
    state[name + ".map"] = side->map.matrix;
    state[name + ".map_momentum"] = side->map.momentum;
  }
  // Counting again could round differently, or turn a singular vector round, and spoil the maps.
  if (features_.defined()) state["count_features"] = features_;
  return state;
}

Tensor EmbeddingTrainer::features_of(const Tensor& pieces) const {
  return features_.index_select(0, pieces.to(features_.device())).to(torch::kFloat);
}

Tensor EmbeddingTrainer::rows(const Side& side, const Tensor& pieces) const {
  Tensor sums = side.vectors.rows(pieces);
  if (features_.defined()) sums.addmm_(features_of(pieces), side.map.matrix);
  return sums;
}

void EmbeddingTrainer::update(Side& side, const Tensor& pieces, const Tensor& gradient,
                              int64_t step, double lr_scale) {
  side.vectors.update(pieces, gradient, step, lr_scale);
  if (!features_.defined()) return;
  const auto& [matrix, momentum, rate] = side.map;
  const Tensor map_gradient = features_of(pieces).t().mm(gradient);
  const Tensor direction = muon_directions({map_gradient}, {momentum}, kMapBeta, backend_)[0];
  matrix.mul_(side.vectors.shrinkage(lr_scale)).sub_(direction, rate * lr_scale);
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
  scale_ *= shrinkage(lr_scale);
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
