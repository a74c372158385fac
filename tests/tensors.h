#pragma once

#include <gtest/gtest.h>

#include "model/attention.h"
#include "model/gpt.h"
#include "model/operations.h"

namespace intibah {

inline testing::AssertionResult is_within(const Tensor& actual, const Tensor& expected,
                                          double gap) {
  if (actual.sizes() != expected.sizes()) return testing::AssertionFailure() << "the shapes differ";
  const auto found =
      (actual.to(torch::kDouble) - expected.to(torch::kDouble)).abs().max().item<double>();
  if (found <= gap) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "they differ by " << found << ", more than " << gap;
}

// To within `share` of the largest expected number.
inline testing::AssertionResult is_close(const Tensor& actual, const Tensor& expected,
                                         double share = 5e-5) {
  return is_within(actual, expected, share * expected.abs().max().item<double>() + 1e-12);
}

inline constexpr Backend kReference{Kernels::reference}, kFused{Kernels::fused};
inline constexpr Backend kFusedBfloat16{Kernels::fused, Precision::bfloat16},
    kFusedInt16{Kernels::fused, Precision::int16};
// What a GPU runs.
inline constexpr Backend kLibtorch{Kernels::libtorch},
    kLibtorchBfloat16{Kernels::libtorch, Precision::bfloat16};

inline const ModelConfig kSmallModel{.vocab_size = 101,
                                     .layers = 2,
                                     .heads = 3,
                                     .width = 30,
                                     .feed_forward = 50,
                                     .context = 70,
                                     .window = 9};

// With no zero matrices and no gains of 1, which would hide mistakes.
inline std::shared_ptr<Gpt> random_model(const ModelConfig& config = kSmallModel) {
  torch::manual_seed(1);  // Also for the ids that the test draws next.
  const auto model = std::make_shared<Gpt>(config);
  for (const Tensor& weights : model->parameters())
    weights.detach().add_(0.1 * torch::randn_like(weights));
  return model;
}

// Every kind of positions with every kind of attention.
inline std::vector<ModelConfig> all_variants() {
  std::vector<ModelConfig> configs(12, kSmallModel);
  for (int i = 0; i < 12; ++i) {
    configs[i].positions = static_cast<Positions>(i / 3);
    configs[i].attention = static_cast<AttentionKind>(i % 3);
  }
  return configs;
}

}  // namespace intibah
