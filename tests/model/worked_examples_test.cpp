// Matrices computed by hand, to half a unit in the last printed digit.
#include "model/fast/fast.h"
#include "tests/instruction_sets.h"
#include "tests/tensors.h"

namespace intibah {
namespace {

Tensor three_rows(const std::vector<double>& numbers) {
  return torch::tensor(numbers, torch::kDouble).view({3, -1});
}

Tensor queries_a() { return three_rows({1, 0, 0, 1, 1, 1}); }
Tensor values_a() { return three_rows({1, 0, 0, 2, 3, 1}); }
Tensor causal_weights_a() {
  return three_rows({1, 0, 0, 0.3302, 0.6698, 0, 0.2483, 0.2483, 0.5035});
}
Tensor causal_output_a() { return three_rows({1, 0, 0.3302, 1.3395, 1.7587, 1}); }

TEST(ExampleA, EveryStageWithoutTheMask) {
  const auto stages = reference_attention(queries_a(), queries_a(), values_a(), {.causal = false});
  EXPECT_TRUE(is_within(stages.scores, three_rows({1, 0, 1, 0, 1, 1, 1, 1, 2}), 0));
  EXPECT_TRUE(is_within(stages.scaled,
                        three_rows({0.7071, 0, 0.7071, 0, 0.7071, 0.7071, 0.7071, 0.7071, 1.4142}),
                        5e-5));
  EXPECT_TRUE(is_within(
      stages.weights,
      three_rows({0.4011, 0.1978, 0.4011, 0.1978, 0.4011, 0.4011, 0.2483, 0.2483, 0.5035}), 5e-5));
  EXPECT_TRUE(
      is_within(stages.output, three_rows({1.6044, 0.7967, 1.4011, 1.2033, 1.7587, 1}), 5e-5));
}

TEST(ExampleA, WithTheMask) {
  const auto stages = reference_attention(queries_a(), queries_a(), values_a());
  EXPECT_TRUE(stages.masked.isneginf().equal(three_rows({0, 1, 1, 0, 0, 1, 0, 0, 0}) == 1));
  EXPECT_TRUE(is_within(stages.weights, causal_weights_a(), 5e-5));
  EXPECT_TRUE(is_within(stages.output, causal_output_a(), 5e-5));
}

TEST(ExampleA, ComesOutOfTheLayerOnEveryPath) {
  const ModelConfig config{.layers = 1, .heads = 2, .width = 4, .context = 3, .qk_norm = false};
  const Attention layer(config, 0, at::detail::createCPUGenerator(1));
  const torch::NoGradGuard no_autograd;
  auto weights = layer.named_parameters();
  for (const auto& [name, rows] :
       {std::pair{"q_proj", queries_a()}, {"k_proj", queries_a()}, {"v_proj", values_a()}}) {
    weights[name].slice(0, 0, 2).slice(1, 0, 3).copy_(rows.t());
  }
  weights["o_proj"].copy_(torch::eye(4));
  const Tensor x = torch::eye(3, 4).unsqueeze(0);

  on_each_instruction_set([&] {
    for (const Backend backend : {kReference, kFused}) {
      EXPECT_TRUE(
          is_within(layer.forward(x, {}, {backend})[0].slice(1, 0, 2), causal_output_a(), 5e-5));
      for (KvCache cache(config, torch::kCPU); cache.length < 3; ++cache.length) {
        const Tensor row =
            layer.forward(x.narrow(1, cache.length, 1), {}, {.backend = backend, .cache = &cache});
        EXPECT_TRUE(is_within(row[0][0].slice(0, 0, 2), causal_output_a()[cache.length], 5e-5));
      }
    }
  });
  std::vector<AttentionStages> trace;
  layer.forward(x, {}, {.trace = &trace});
  EXPECT_TRUE(is_within(trace.at(0).weights[0][0], causal_weights_a(), 5e-5));
}

TEST(ExampleB, ThePronounAttendsToWhatItResembles) {
  const Tensor x = three_rows({1, 0, 1, 0, 0, 2, 0, 2, 1, 1, 1, 1});
  EXPECT_TRUE(is_within(reference_attention(x, x, x, {.causal = false}).weights,
                        three_rows({0.42, 0.16, 0.42, 0.02, 0.87, 0.12, 0.16, 0.42, 0.42}), 5e-3));
  const Tensor moved = three_rows({1, 0, 1, 0, 0, 2, 0, 2, 1, 0.2, 1, 0.2});
  EXPECT_TRUE(is_within(reference_attention(moved, moved, moved, {.causal = false}).weights[2],
                        torch::tensor({0.39, 0.21, 0.40}), 5e-3));
}

TEST(AttentionProperty, RowsSumToOneAndMaskedWeightsAreExactlyZero) {
  torch::manual_seed(1);
  const Tensor x = torch::randn({3, 40, 8});
  const Tensor weights = reference_attention(x[0], x[1], x[2]).weights;
  EXPECT_TRUE(is_close(weights.sum(1), torch::ones(40), 1e-6));
  EXPECT_EQ(weights.triu(1).count_nonzero().item<int>(), 0);
}

TEST(AttentionProperty, TurningTheThirdQueryChangesOnlyItsRow) {
  const Tensor turned = three_rows({1, 0, 0, 1, -1, 1});
  const Tensor before =
      reference_attention(queries_a(), queries_a(), values_a(), {.causal = false}).weights;
  const Tensor after =
      reference_attention(turned, queries_a(), values_a(), {.causal = false}).weights;
  EXPECT_TRUE(after.slice(0, 0, 2).equal(before.slice(0, 0, 2)));
  EXPECT_FALSE(is_within(after[2], before[2], 0.1));
}

TEST(AttentionProperty, WithoutTheDivisionWideHeadsCollapse) {
  for (const auto& [size, low, high] :
       {std::tuple{2, 0.2119, 0.5761}, {64, 0.0035, 0.9931}, {512, 0.0, 1.0}}) {
    const Tensor q =
        (queries_a().repeat({1, size / 2}) * std::pow(2.0 / size, 0.25)).requires_grad_();
    EXPECT_TRUE(is_within(reference_attention(q, q, values_a()).weights, causal_weights_a(), 5e-5));
    const auto unscaled = reference_attention(q, q, values_a(), {.scale = false});
    EXPECT_TRUE(is_within(unscaled.weights[2], torch::tensor({low, low, high}), 5e-5));
    const Tensor slope = torch::autograd::grad({unscaled.weights[2][2]}, {unscaled.scores})[0];
    EXPECT_EQ(slope.abs().max().item<double>() < 1e-6, size == 512);
  }
}

TEST(AttentionProperty, UnscaledScoresOfSize64SpreadEightTimesAsFar) {
  torch::manual_seed(1);
  const Tensor x = torch::randn({2, 300, 64});
  const auto stages = reference_attention(x[0], x[1], x[1]);
  EXPECT_NEAR(stages.scores.std().item<double>(), 8, 0.2);
  EXPECT_NEAR(stages.scaled.std().item<double>(), 1, 0.025);
}

TEST(AttentionProperty, DropoutActsOnTheWeightsAfterTheSoftmaxAndOnlyWhenAsked) {
  const auto model = random_model();
  const Tensor ids = torch::randint(101, {1, 30});
  std::vector<AttentionStages> plain, dropped;
  model->logits(ids, {.trace = &plain});
  model->logits(ids, {.dropout = {0.5F, 3}, .trace = &dropped});
  EXPECT_TRUE(is_close(plain[0].weights.sum(-1), torch::ones({1, 3, 30})));
  const Tensor kept = dropped[0].weights > 0;
  EXPECT_TRUE(is_close(dropped[0].weights, 2 * plain[0].weights * kept));
  EXPECT_NEAR(kept.sum().item<double>() / (3 * 30 * 31 / 2.0), 0.5, 0.05);
}

TEST(AttentionProperty, EightHeadsAreEightSingleHeadsSideBySide) {
  const Attention layer({.heads = 8, .width = 512, .qk_norm = false}, 0,
                        at::detail::createCPUGenerator(1));
  auto weights = layer.named_parameters();
  weights["o_proj"].detach().normal_();
  const Tensor x = torch::randn({1, 9, 512});
  Tensors heads;
  for (int head = 0; head < 8; ++head) {
    const auto project = [&](const char* name) {
      return x.matmul(weights[name].narrow(0, 64 * head, 64).t());
    };
    heads.push_back(
        reference_attention(project("q_proj"), project("k_proj"), project("v_proj")).output);
  }
  for (const Backend backend : {kReference, kFused}) {
    EXPECT_TRUE(is_close(layer.forward(x, {}, {backend}),
                         torch::cat(heads, 2).matmul(weights["o_proj"].t())));
  }
}

}  // namespace
}  // namespace intibah
