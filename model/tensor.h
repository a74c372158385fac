#pragma once

// The parts of LibTorch that Intibah uses. The build precompiles this header.
#include <ATen/CPUGeneratorImpl.h>
#include <ATen/Parallel.h>
#include <torch/autograd.h>
#include <torch/cuda.h>
#include <torch/nn/module.h>
#include <torch/utils.h>

namespace intibah {

using torch::Tensor;
using Tensors = std::vector<Tensor>;

}  // namespace intibah
