#pragma once

#include "train/gradients.h"
#include "train/lazy_table.h"
#include "train/optimizer.h"

namespace intibah {

enum class Softmax : uint8_t { full, sampled };
inline Names names_of(Softmax) { return {"full", "sampled"}; }

// Whether pieces share vectors through their letters.
enum class Rows : uint8_t { plain, letters };
inline Names names_of(Rows) { return {"plain", "letters"}; }

struct StepSettings {
  int64_t batch_size = 16;  // The most sequences in memory at once.
  int64_t accumulate = 1;
  double dropout = 0;
  double clip = 1;  // The largest norm of all gradients together; 0 for no limit.
  int64_t seed = 1;
  OptimizerSettings optimizer;
  Softmax softmax = Softmax::full;
  Rows rows = Rows::plain;

  int64_t sequences() const { return batch_size * accumulate; }
  // Whether the two tables are each a LazyTable, and not trained by AdamW with the other weights.
  bool has_lazy_tables() const { return softmax == Softmax::sampled || rows == Rows::letters; }
};

// What training must know about the pieces.
struct Vocabulary {
  Tensor shares;         // [V], of the training tokens. For the sampled softmax.
  SharedVectors shared;  // For rows of letters.
};

// Takes one training step at a time. It knows nothing of files or time.
class Trainer {
 public:
  Trainer(const Gpt& model, const StepSettings& settings, Backend backend, Ranks ranks = {},
          const Vocabulary& vocabulary = {});

  // `sequences` is [B, T + 1], of which this rank takes its share. Returns the whole step's loss,
  // which under the sampled softmax is an estimate of the full one.
  // Throws UserError if that or a gradient is not finite: on the CPU before the update, and on a
  // GPU, where looking would stall the step, after it.
  double step(const Tensor& sequences, int64_t step, double lr_scale);

  // Writes the lazy tables' rows into the model, which is otherwise out of date.
  void fold() const;
  // The optimisers' state, by name, to save or to load into. All ranks must call it.
  NamedTensors state();

  const Gpt& model() const { return model_; }
  const StepSettings& settings() const { return settings_; }
  Backend backend() const { return backend_; }
  const Ranks& ranks() const { return ranks_; }
  int64_t tokens_per_step() const { return settings_.sequences() * model_.config().context; }

 private:
  // A step's tokens, as places in the rows that it uses.
  struct Batch {
    Tensor ids, targets;
  };

  std::vector<Gradients::Parameter> in_backward_order() const;
  // Also fills rows_, if the tables are lazy.
  Batch make_batch(const Tensor& sequences, int64_t step);
  // Takes this rank's sequences forward and backward, and returns their part of the loss.
  Tensor run_passes(const Batch& batch, int64_t step);

  const Gpt& model_;
  StepSettings settings_;
  Backend backend_;
  Ranks ranks_;
  Optimizer optimizer_;
  EmbeddingMatrices
      rows_;  // The model's own tables, or the rows of the lazy ones that this step uses.
  Gradients gradients_;
  std::vector<LazyTable> tables_;  // None, or the embeddings and then the output.
  Tensor sampling_bias_;
};

}  // namespace intibah
