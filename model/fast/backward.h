#pragma once

#include <functional>

#include "model/fast/kernels/matrix.h"
#include "model/tensor.h"

// What joins the kernels to tensors and to autograd.
namespace intibah::fast {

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

}  // namespace intibah::fast
