#pragma once

#include <functional>

#include "model/kernels/matrix.h"
#include "model/tensor.h"

// What joins the kernels to tensors and to autograd.
namespace intibah {

// A contiguous float tensor, as rows of its last dimension.
inline kernels::Output rows_of(const Tensor& x) { return {x.data_ptr<float>(), x.size(-1)}; }
inline int64_t row_count(const Tensor& x) { return x.numel() / x.size(-1); }

// From the gradient of an output, those of the inputs, in their order. It is called at most once.
using Backward = std::function<Tensors(const Tensor& upstream)>;

// Tells autograd that `output`, which it did not see computed, is a function of `inputs`.
// `backward` must not hold `output` itself, only a detach() of it, or neither would be freed.
Tensor with_backward(const Tensor& output, torch::TensorList inputs, Backward backward);

}  // namespace intibah
