#pragma once

#include <atomic>
#include <functional>

#include "model/fast/kernels/kernels.h"
#include "model/forward.h"

// The faster forms of the model's operations, and what joins the SIMD kernels to tensors, threads
// and autograd. A first reading can skip this folder.
namespace intibah::fast {

// Code that already runs on one of several threads spreads its work no further.
inline int64_t threads_at_hand() { return at::in_parallel_region() ? 1 : at::get_num_threads(); }

// Calls work(first, count) on each thread's share of `total`, which starts at a multiple of `unit`.
template <typename Work>
void parallel_ranges(int64_t total, int64_t unit, const Work& work) {
  at::parallel_for(0, (total + unit - 1) / unit, 1, [&](int64_t begin, int64_t end) {
    work(begin * unit, std::min(total, end * unit) - begin * unit);
  });
}

// Calls work(n) for each n below `count`. A thread that is free takes the next, so the long ones
// should come first.
template <typename Work>
void parallel_each(int64_t count, const Work& work) {
  std::atomic<int64_t> next = 0;
  at::parallel_for(0, std::min(count, threads_at_hand()), 1,
                   [&](int64_t /*begin*/, int64_t /*end*/) {
                     for (int64_t n = next++; n < count; n = next++) work(n);
                   });
}

// A contiguous float tensor, as rows of its last dimension.
inline kernels::Output rows_of(const Tensor& x) { return {x.data_ptr<float>(), x.size(-1)}; }
inline int64_t row_count(const Tensor& x) { return x.numel() / x.size(-1); }

// The kernels read raw memory, so what LibTorch would refuse must be refused before they run.
inline void check_shape(const Tensor& x, torch::IntArrayRef shape) {
  TORCH_CHECK(x.sizes() == shape && x.is_contiguous(), "expected a contiguous tensor of shape ",
              shape, ", not ", x.sizes());
}

// From the gradient of an output, those of the inputs, in their order. It is called at most once.
using Backward = std::function<Tensors(const Tensor& upstream)>;

// Tells autograd that `output`, which it did not see computed, is a function of `inputs`.
// `backward` must not hold `output` itself, only a detach() of it, or neither would be freed.
Tensor with_backward(const Tensor& output, torch::TensorList inputs, Backward backward);

inline bool has_kernels(const Tensor& x, Backend backend) {
  return backend.kernels == Kernels::fused && x.is_cpu();
}

// These four are the functions of model/operations.h, for contiguous tensors.
Tensor linear(const Tensor& x, torch::TensorList matrices, Precision precision);
Tensor rms_norm(const Tensor& x, const Tensor& gain);
Tensor swiglu(const Tensor& gate_up);
Loss cross_entropy(const Tensor& x, const Tensor& matrix, const Tensor& targets, const Tensor& bias,
                   Precision precision);

// cross_entropy()'s loss for each token, without gradients.
Tensor surprisals(const Tensor& x, const Tensor& matrix, const Tensor& targets, const Tensor& bias);

// Decoding reads the whole output matrix for each token. This reads a copy in 8 bits, a quarter of
// the size, and computes in float32 only the logits that could be chosen.
class LikelyLogits {
 public:
  explicit LikelyLogits(const Tensor& matrix);

  // For one hidden state, the logits of the pieces in `also`, and of at least all that are within
  // `reach` of the best other piece.
  std::map<int32_t, float> of(const Tensor& state, float reach, std::span<const int32_t> also);

 private:
  Tensor matrix_, rounded_;
  std::vector<float> scales_, bounds_;
};

// Advances `momentum`, and returns Muon's direction, as in train/optimizer.cpp.
Tensor muon_direction(const Tensor& gradient, const Tensor& momentum, float beta,
                      Precision precision);

// For each piece, the indices of the vectors whose sum is its embedding.
using VectorLists = std::vector<std::vector<int32_t>>;

// The fast forms of SparseEmbedding::rows() and update(), in train/embeddings.h.
Tensor sum_vectors(const Tensor& vectors, const VectorLists& lists, const Tensor& pieces,
                   float scale);
void sparse_rmsprop(const Tensor& vectors, const Tensor& squares, const VectorLists& lists,
                    const Tensor& pieces, const Tensor& gradient, kernels::RmsPropStep own,
                    float shared_rate);

struct AttentionLayer {
  Tensor q_gain, k_gain;       // [D], or both undefined for no QK-norm.
  Tensor cos_sin;              // [T, D], or undefined for no rotary positions.
  int64_t window = INT32_MAX;  // How many keys a query sees, itself included.
  int64_t layer = 0;           // Chooses the cache and the dropout masks.
  bool linear = false;         // Linear attention, in place of the softmax.
};

// Whether attention() can serve. None of its forms keeps the stages that a trace needs.
bool can_attend(const Tensor& qkv, const AttentionLayer& how, const ForwardOptions& options);

// The middle of Attention::forward, from the projected q, k and v, packed as [B, T, 3, H, D], to
// the heads' outputs, [B, T, H, D]. It takes one of the two forms below, or else LibTorch's fused
// attention, which is the GPU's form.
Tensor attention(const Tensor& qkv, const AttentionLayer& how, const ForwardOptions& options);

// QK-norm, rotation and causal attention on the SIMD kernels, in one visit to each head. It never
// stores a T × T matrix.
Tensor flash_attention(const Tensor& qkv, const AttentionLayer& how = {},
                       const ForwardOptions& options = {});

// Linear attention in time and memory linear in T. All are [B, H, T, D].
Tensor chunked_linear_attention(const Tensor& q, const Tensor& k, const Tensor& v);

}  // namespace intibah::fast
