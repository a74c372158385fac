#pragma once

#include "train/optimizer.h"

// With 32,768 pieces, the two embedding matrices are most of a model's weights. A step stays cheap
// because it uses only some of their rows, and updates only those.
namespace intibah {

// A step scores the whole vocabulary, or only its targets and some negatives, which are random
// pieces that serve as wrong answers.
enum class Softmax : uint8_t { full, sampled };
inline Names names_of(Softmax) { return {"full", "sampled"}; }

// With `letters`, pieces that have letters in common share vectors. With `counts` they do too, and
// each row also has a part that follows from the piece's count features.
enum class Sharing : uint8_t { plain, letters, counts };
inline Names names_of(Sharing) { return {"plain", "letters", "counts"}; }

inline constexpr int64_t kCountFeatures = 383;

struct EmbeddingSettings {
  Softmax softmax = Softmax::sampled;
  Sharing sharing = Sharing::letters;
};

// For each piece, the indices of some vectors.
using VectorLists = std::vector<std::vector<int32_t>>;

// What training must know about the pieces.
struct Vocabulary {
  Tensor frequencies;  // [V]: each piece's fraction of the training tokens.
  VectorLists shared;  // From spelling_features(): the vectors that each piece shares.
  Tensor features;     // From count_features(). Only Sharing::counts needs them.
};

// One embedding matrix, while it is trained. A piece's row is the sum of its own vector and those
// that it shares with other pieces.
//
// The optimiser is RMSProp with one mean square for each vector. It has no momentum, so a vector
// without a gradient changes only by weight decay. Decay multiplies scale_ and not each vector, so
// the update is sparse.
class SparseEmbedding {
 public:
  // The rows start as `initial`, [V, C], because the shared vectors start at zero.
  SparseEmbedding(const Tensor& initial, const VectorLists& shared, double rate,
                  double weight_decay, Backend backend);

  // The rows, [N, C], of N distinct pieces. `pieces` is on the CPU.
  Tensor rows(const Tensor& pieces) const;
  // `gradient` is that of rows(pieces).
  void update(const Tensor& pieces, const Tensor& gradient, int64_t step, double lr_scale);
  NamedTensors state(const std::string& prefix) const;
  // What weight decay multiplies the rows by in a step.
  double shrinkage(double lr_scale) const { return 1 - rate_ * lr_scale * weight_decay_; }

 private:
  // Two lists, such that the embedding of pieces[row_ids[i]] includes the vector vector_ids[i].
  std::pair<Tensor, Tensor> uses(const Tensor& pieces) const;

  VectorLists lists_;  // For each piece, its indices in vectors_. Its own comes first.
  Tensor vectors_;     // [V + shared, C]. The true vectors are these times scale_.
  Tensor squares_;     // [V + shared]
  Tensor scale_ = torch::ones({1});
  double rate_, weight_decay_;
  bool use_kernels_;
};

// A matrix that turns a piece's count features into a part of its row. All pieces share it, so what
// it learns from common ones also serves rare ones. It starts at zero, and learns with Muon.
struct FeatureMap {
  Tensor matrix, momentum;  // [kCountFeatures, C]
  double rate;
};

// A step's tokens, with the rows of the embedding matrices that they need.
struct StepInputs {
  Tensor input_pieces, output_pieces;  // The pieces that the step reads, and that it scores.
  EmbeddingMatrices embeddings;        // Their rows.
  Tensor ids, targets;                 // [B, T], as indices of those rows.
  double loss_correction = 0;  // Turns the sampled softmax's loss into an estimate of the full one.
};

// Trains the input and output embeddings. write_to() copies them to the model.
class EmbeddingTrainer {
 public:
  EmbeddingTrainer(const Gpt& model, EmbeddingSettings settings, OptimizerSettings optimizer,
                   const Vocabulary& vocabulary, Backend backend);

  // `sequences` is [B, T + 1]. `seed` draws the negatives.
  StepInputs gather(const Tensor& sequences, uint64_t seed);
  // Applies the gradients of the batch's embeddings.
  void update(const StepInputs& batch, int64_t step, double lr_scale);
  void write_to(const Gpt& model) const;
  NamedTensors state() const;

 private:
  // The input or the output embeddings.
  struct Side {
    const char* name;
    SparseEmbedding vectors;
    FeatureMap map;  // Its tensors are undefined if there are no features.
  };

  Tensor features_of(const Tensor& pieces) const;
  Tensor rows(const Side& side, const Tensor& pieces) const;
  void update(Side& side, const Tensor& pieces, const Tensor& gradient, int64_t step,
              double lr_scale);

  Softmax softmax_;
  Backend backend_;
  Tensor frequencies_, logit_bias_;  // [V]
  Tensor features_;                  // [V, kCountFeatures], or undefined.
  Side input_, output_;
};

// About how many pieces the sampled softmax scores in a step of so many tokens.
int64_t expected_candidates(int64_t vocab_size, int64_t tokens);

}  // namespace intibah
