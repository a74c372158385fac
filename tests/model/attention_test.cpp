#include "model/fast/fast.h"
#include "tests/instruction_sets.h"
#include "tests/tensors.h"

namespace intibah {
namespace {

struct Case {
  int64_t length, size, window = INT32_MAX;
  float dropout = 0, spread = 1;
  double tolerance = 5e-5;
};

void expect_fused_equals_reference(const Case& test) {
  SCOPED_TRACE(testing::Message() << "T " << test.length << ", D " << test.size << ", window "
                                  << test.window);
  torch::manual_seed(test.length);
  const Tensor qkv =
      (test.spread * torch::randn({2, test.length, 3, 3, test.size})).requires_grad_();
  // In double precision, so that any gap is the kernel's own.
  const Tensor exact = qkv.detach().to(torch::kDouble).requires_grad_();
  // Random, because a gradient of ones would hide swapped rows.
  const Tensor upstream = torch::randn({2, test.length, 3, test.size});
  const Dropout dropout{test.dropout, 5, 2};

  const Tensors x = exact.permute({2, 0, 3, 1, 4}).unbind();
  const AttentionRule rule{.window = test.window,
                           .dropout_factors = dropout_factors(x[0], dropout, 1)};
  const Tensor expected = reference_attention(x[0], x[1], x[2], rule).output.transpose(1, 2);
  const Tensor gradient =
      torch::autograd::grad({expected}, {exact}, {upstream.to(torch::kDouble)})[0];
  on_each_instruction_set([&] {
    const Tensor out =
        fast::flash_attention(qkv, {.window = test.window, .layer = 1}, {.dropout = dropout});
    EXPECT_TRUE(is_close(out, expected, test.tolerance));
    EXPECT_TRUE(
        is_close(torch::autograd::grad({out}, {qkv}, {upstream})[0], gradient, test.tolerance));
  });
}

TEST(FlashAttention, MatchesTheReferenceOnBothSidesOfATileEdge) {
  for (const int64_t length : {1, 2, 15, 16, 17, 63, 64, 65, 127, 128, 129, 200})
    expect_fused_equals_reference({length, 64});
}

TEST(FlashAttention, MatchesAtOddHeadSizes) {
  for (const int64_t size : {1, 2, 3, 7, 17, 33, 50, 81}) expect_fused_equals_reference({70, size});
}

TEST(FlashAttention, MatchesInAWindow) {
  for (const int64_t window : {1, 2, 15, 16, 17, 64, 65, 149, 150})
    expect_fused_equals_reference({150, 16, window});
}

TEST(FlashAttention, RebuildsItsDropoutMaskInTheBackwardPass) {
  expect_fused_equals_reference({.length = 131, .size = 20, .dropout = 0.3F});
  expect_fused_equals_reference({.length = 131, .size = 20, .window = 30, .dropout = 0.3F});
}

TEST(FlashAttention, SurvivesScoresWhoseExponentialWouldOverflow) {
  // Scores reach 1,000, where float32 itself is exact to only 1e-4.
  expect_fused_equals_reference({.length = 100, .size = 16, .spread = 16, .tolerance = 5e-4});
  const Tensor huge = (1e15 * torch::randn({1, 70, 3, 1, 8})).requires_grad_();
  const Tensor out = fast::flash_attention(huge);
  const Tensors x = huge.permute({2, 0, 3, 1, 4}).unbind();
  EXPECT_TRUE(is_close(out, reference_attention(x[0], x[1], x[2]).output.transpose(1, 2)));
}

TEST(ReferenceAttention, HasTheGradientOfFiniteDifferences) {
  torch::manual_seed(1);
  const Tensor x = torch::randn({3, 5, 4}, torch::kDouble).requires_grad_(),
               upstream = torch::randn({5, 4});
  const auto value = [&](const Tensor& at) {
    return (reference_attention(at[0], at[1], at[2]).output * upstream).sum();
  };
  Tensors slopes;
  for (const Tensor& nudge : (1e-6 * torch::eye(60, torch::kDouble)).view({60, 3, 5, 4}).unbind()) {
    slopes.push_back((value(x + nudge) - value(x - nudge)) / 2e-6);
  }
  EXPECT_TRUE(
      is_close(torch::autograd::grad({value(x)}, {x})[0].flatten(), torch::stack(slopes), 1e-7));
}

TEST(WindowAttention, SeesExactlyItsLastKeys) {
  const Tensor x = torch::zeros({4, 2});
  EXPECT_TRUE(is_close(reference_attention(x, x, x, {.window = 2}).weights[3],
                       torch::tensor({0.0, 0.0, 0.5, 0.5})));
}

TEST(LinearAttention, GivesHandComputedWeights) {
  // φ(q) is (2, 1), (1, 2), so the second row's scores are 4 and 5.
  const Tensor x = torch::eye(2);
  EXPECT_TRUE(is_close(reference_linear_attention(x, x, x).weights,
                       torch::tensor({{1.0, 0.0}, {4.0 / 9, 5.0 / 9}})));
}

TEST(LinearAttention, InChunksMatchesItsReference) {
  for (const int64_t length : {1, 63, 64, 65, 200}) {
    const Tensor x = torch::randn({3, 2, 2, length, 6}).requires_grad_(),
                 upstream = torch::randn_like(x[0]);
    const Tensor chunked = fast::chunked_linear_attention(x[0], x[1], x[2]),
                 plain = reference_linear_attention(x[0], x[1], x[2]).output;
    EXPECT_TRUE(is_close(chunked, plain));
    EXPECT_TRUE(is_close(torch::autograd::grad({chunked}, {x}, {upstream})[0],
                         torch::autograd::grad({plain}, {x}, {upstream})[0]));
  }
}

TEST(Dropout, DropsTheStatedShareAndKeepsTheMean) {
  const Tensor factors = dropout_factors(torch::empty({1, 1, 203, 1}), {0.25F, 7}, 0);
  EXPECT_NEAR((factors == 0).to(torch::kFloat).mean().item<double>(), 0.25, 0.01);
  EXPECT_NEAR(factors.mean().item<double>(), 1, 0.015);
}

}  // namespace
}  // namespace intibah
