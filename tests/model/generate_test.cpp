#include "model/generate.h"

#include "tests/instruction_sets.h"
#include "tests/scratch.h"
#include "tests/tensors.h"

namespace intibah {
namespace {

// How often each of four tokens, with probabilities 0.1, 0.5, 0.15 and 0.25, is drawn.
Tensor frequencies(const SamplingSettings& settings, const TokenIds& recent = {}) {
  std::vector<double> shares(4);
  for (int draw = 0; draw < 1000; ++draw) {
    std::array logits{std::log(0.1F), std::log(0.5F), std::log(0.15F), std::log(0.25F)};
    shares[choose_token(logits, recent, settings, (draw + 0.5) / 1000)] += 0.001;
  }
  return torch::tensor(shares);
}

testing::AssertionResult in_proportion(const Tensor& shares, const std::vector<double>& weights) {
  return is_within(shares, torch::tensor(weights) / torch::tensor(weights).sum(), 0.002);
}

TEST(Sampling, EachSettingShapesTheDistributionAsDefined) {
  EXPECT_TRUE(in_proportion(frequencies({.temperature = 1}), {10, 50, 15, 25}));
  EXPECT_TRUE(in_proportion(frequencies({.temperature = 0.5}), {100, 2500, 225, 625}));
  EXPECT_TRUE(in_proportion(frequencies({.temperature = 0}), {0, 1, 0, 0}));
  EXPECT_TRUE(in_proportion(frequencies({.temperature = 1, .top_k = 2}), {0, 50, 0, 25}));
  EXPECT_TRUE(in_proportion(frequencies({.temperature = 1, .top_k = 99}), {10, 50, 15, 25}));
  EXPECT_TRUE(in_proportion(frequencies({.temperature = 1, .top_p = 0.8}), {0, 50, 15, 25}));
  EXPECT_TRUE(in_proportion(frequencies({.temperature = 1, .top_p = 0}), {0, 1, 0, 0}));
  EXPECT_TRUE(in_proportion(frequencies({.temperature = 1, .min_p = 0.4}), {0, 50, 0, 25}));
  EXPECT_TRUE(in_proportion(frequencies({.repeat_penalty = 2, .temperature = 1}, {1, 1}),
                            {10, 25, 15, 25}));
  EXPECT_TRUE(
      in_proportion(frequencies({.temperature = 1}, {1}), {10, 100 * std::pow(0.5, 1.2), 15, 25}));
}

TEST(Generate, GreedyTextIsThatOfFullPasses) {
  const auto model = random_model();
  TokenIds ids{kStartToken, 7, 9};
  const TokenIds made =
      generate(*model, {ids}, {.max_tokens = 60, .temperature = 0, .ignore_end = true}, {kFused});
  ASSERT_EQ(made.size(), 60);
  for (const TokenId id : made) {
    ASSERT_EQ(id, model->last_logits(as_batch(ids, *model), {}).argmax().item<TokenId>());
    ids.push_back(id);
  }
}

TEST(Generate, ThePassIn8BitsChangesNoToken) {
  ModelConfig config = kSmallModel;
  config.vocab_size = 3000;
  const auto model = random_model(config);
  model->embeddings().output.detach().mul_(5);  // So that most pieces are out of reach.
  for (SamplingSettings settings : std::vector<SamplingSettings>{
           {}, {.temperature = 0}, {.repeat_penalty = 0.5}, {.repeat_penalty = 3, .top_k = 5}}) {
    settings.max_tokens = 100;
    settings.ignore_end = true;
    const TokenIds expected = generate(*model, {{kStartToken}}, settings, {kReference});
    on_each_instruction_set(
        [&] { EXPECT_EQ(generate(*model, {{kStartToken}}, settings, {kFused}), expected); });
  }
}

TEST(Generate, RepeatsBySeedAndGoesPastTheContext) {
  for (const ModelConfig& config : all_variants()) {
    const auto model = random_model(config);
    const auto with_seed = [&](int64_t seed) {
      return generate(*model, {TokenIds(90, 5)},
                      {.max_tokens = 150, .seed = seed, .ignore_end = true}, {kFused});
    };
    EXPECT_EQ(with_seed(1).size(), 150);
    EXPECT_EQ(with_seed(1), with_seed(1));
    EXPECT_NE(with_seed(1), with_seed(2));
  }
}

TEST(Generate, EndsAtTheStartTokenAndDrawsOnlyRealIds) {
  const Gpt uniform(kSmallModel);
  const TokenIds all =
      generate(uniform, {{kStartToken}}, {.max_tokens = 2000, .ignore_end = true}, {kFused});
  EXPECT_EQ(std::ranges::max(all), 100);
  EXPECT_EQ(generate(uniform, {{kStartToken}}, {.max_tokens = 2000}, {kFused}),
            TokenIds(all.begin(), std::ranges::find(all, kStartToken)));
}

}  // namespace
}  // namespace intibah
