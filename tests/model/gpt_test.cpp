#include "model/positions.h"
#include "model/score.h"
#include "tests/instruction_sets.h"
#include "tests/tensors.h"

namespace intibah {
namespace {

// The gradients, and last the loss of each token.
Tensors results(const Gpt& model, const Tensor& ids, const ForwardOptions& options) {
  const Loss loss = model.loss(ids.slice(1, 0, -1), ids.slice(1, 1), options);
  Tensors all = torch::autograd::grad({3 * loss.mean}, model.parameters());
  all.push_back(loss.per_token);
  return all;
}

TEST(Gpt, TheKernelsGiveTheReferencesLossAndEveryGradient) {
  for (const ModelConfig& config : all_variants()) {
    const auto model = random_model(config), exact = random_model(config);
    exact->to(torch::kDouble);
    const Tensor ids = torch::randint(101, {5, 71});  // More rows than one chunk of the loss.
    const Dropout dropout{config.attention == AttentionKind::linear ? 0 : 0.2F, 4};
    const Tensors expected = results(*exact, ids, {kReference, dropout});
    on_each_instruction_set([&] {
      const Tensors actual = results(*model, ids, {kFused, dropout});
      for (size_t i = 0; i < actual.size(); ++i) EXPECT_TRUE(is_close(actual[i], expected[i])) << i;
    });
  }
}

TEST(Gpt, TheKernelsAddABiasToTheLogitsAsTheReferenceDoes) {
  const auto model = random_model();
  const Tensor ids = torch::randint(101, {5, 71});
  EmbeddingMatrices rows = model->embeddings();
  rows.logit_bias = 3 * torch::randn({101});
  const auto with_bias = [&](Backend backend) {
    const Loss loss = model->loss(ids.slice(1, 0, -1), ids.slice(1, 1), rows, {backend});
    Tensors all = torch::autograd::grad({loss.mean}, model->parameters());
    all.push_back(loss.per_token);
    return all;
  };
  const Tensors expected = with_bias(kReference);
  EXPECT_FALSE(is_close(expected.back(), results(*model, ids, {kReference}).back(), 0.1));
  on_each_instruction_set([&] {
    const Tensors actual = with_bias(kFused);
    for (size_t i = 0; i < actual.size(); ++i) EXPECT_TRUE(is_close(actual[i], expected[i])) << i;
  });
}

TEST(Gpt, TheGpusPathGivesTheReferencesLossAndEveryGradient) {
  for (const ModelConfig& config : all_variants()) {
    const auto model = random_model(config);
    const Tensor ids = torch::randint(101, {3, 71});
    const Tensors expected = results(*model, ids, {}), actual = results(*model, ids, {kLibtorch});
    for (size_t i = 0; i < actual.size(); ++i) EXPECT_TRUE(is_close(actual[i], expected[i])) << i;
  }
}

TEST(Gpt, TheGpusPaddingOfASampledSoftmaxChangesNoLossOrGradient) {
  const auto model = random_model();
  const Tensor ids = torch::randint(101, {3, 20});
  EmbeddingMatrices used = model->embeddings();
  used.logit_bias = torch::randn(101);
  const Tensor expected = model->loss(ids, ids, used, {}).mean,
               actual = model->loss(ids, ids, used, {kLibtorch}).mean;
  EXPECT_TRUE(is_close(actual, expected));
  for (const Tensor& matrix : {used.input, used.output}) {
    const auto gradient = [&](const Tensor& loss) {
      return torch::autograd::grad({loss}, {matrix}, {}, true)[0];
    };
    EXPECT_TRUE(is_close(gradient(actual), gradient(expected)));
  }
}

TEST(Gpt, SixteenBitsAgreeToTheirPrecisionAndKeepFloatGradients) {
  for (const ModelConfig& config : all_variants()) {
    const auto model = random_model(config);
    const Tensor ids = torch::randint(101, {3, 71});
    const Tensors expected = results(*model, ids, {});
    for (const Backend backend : {kFusedBfloat16, kFusedInt16, kLibtorchBfloat16}) {
      const Tensors actual = results(*model, ids, {backend});
      EXPECT_FALSE(is_close(actual.back(), expected.back(), 1e-5));
      for (size_t i = 0; i < actual.size(); ++i) {
        EXPECT_EQ(actual[i].dtype(), torch::kFloat);
        EXPECT_TRUE(
            is_close(actual[i], expected[i], backend.precision == Precision::int16 ? 0.003 : 0.06))
            << i;
      }
    }
  }
}

TEST(Gpt, ALaterTokenNeverChangesAnEarlierOutput) {
  for (const ModelConfig& config : all_variants()) {
    const auto model = random_model(config);
    const Tensor ids = torch::randint(100, {1, 70});
    for (const Backend backend :
         {kReference, kFused, kFusedBfloat16, kFusedInt16, kLibtorchBfloat16}) {
      for (const int64_t changed : {1, 16, 40, 64, 69}) {
        const Tensor other = ids.clone();
        other[0][changed] = 100;
        const Tensor before = model->logits(ids, {backend})[0],
                     after = model->logits(other, {backend})[0];
        EXPECT_TRUE(before.slice(0, 0, changed).equal(after.slice(0, 0, changed)));
        EXPECT_FALSE(before[changed].equal(after[changed]));
      }
    }
  }
}

TEST(Gpt, CachedDecodingEqualsTheFullPass) {
  const torch::NoGradGuard no_autograd;
  for (const ModelConfig& config : all_variants()) {
    const auto model = random_model(config);
    const Tensor ids = torch::randint(101, {1, 70}), expected = model->logits(ids, {});
    for (const Backend backend : {kReference, kFused, kLibtorch}) {
      KvCache cache(config, torch::kCPU);
      Tensors parts;
      for (const Tensor& some : ids.split_with_sizes({5, 1, 1, 57, 1, 4, 1}, 1)) {
        parts.push_back(model->logits(some, {.backend = backend, .cache = &cache}));
      }
      EXPECT_TRUE(is_close(torch::cat(parts, 1), expected));
    }
  }
}

TEST(Gpt, SwitchingAHeadOffIsZeroingItsOutputColumns) {
  const auto model = random_model();
  const Tensor ids = torch::randint(101, {1, 20}), whole = model->logits(ids, {});
  const Tensor ablated = model->logits(ids, {.backend = kFused, .ablated = {{1, 2}}});
  model->named_parameters()["layers.1.self_attn.o_proj"].detach().slice(1, 20).zero_();
  EXPECT_TRUE(is_close(ablated, model->logits(ids, {})));
  EXPECT_FALSE(is_close(ablated, whole, 1e-2));
}

TEST(Gpt, CountsItsParameters) {
  for (const ModelConfig& config : all_variants()) {
    int64_t count = 0;
    for (const Tensor& weights : Gpt(config).parameters()) count += weights.numel();
    EXPECT_EQ(count, config.parameters());
  }
}

TEST(Positions, WavesFollowThePaperAndRotationSeesOnlyDistance) {
  EXPECT_TRUE(is_close(sinusoidal_positions(3, 4)[2],
                       torch::tensor({std::sin(2), std::cos(2), std::sin(0.02), std::cos(0.02)})));
  const Tensor cos_sin = rotary_cos_sin(20, 8), pair = torch::randn({2, 1, 8}).expand({2, 20, 8});
  const Tensor scores = apply_rotary(pair[0], cos_sin).mm(apply_rotary(pair[1], cos_sin).t());
  EXPECT_TRUE(is_close(scores.slice(0, 1).slice(1, 1), scores.slice(0, 0, -1).slice(1, 0, -1)));
  EXPECT_FALSE(is_close(scores[5][0], scores[5][4], 1e-3));
}

TEST(Score, CountsEveryTokenButTheFirstOnceAtAnyStride) {
  const auto model = random_model();
  const auto token_at = [](int64_t index) { return static_cast<TokenId>(mix(index, 0) % 101); };
  for (const int64_t tokens : {2, 71, 72, 300}) {
    for (const int64_t stride : {1, 33, 70}) {
      const auto windows = scoring_windows(tokens, 70, stride);
      const Score together = score(*model, windows, token_at, {kFused});
      EXPECT_EQ(together.tokens, tokens - 1);
      double apart = 0;
      for (const Window& window : windows) apart += score(*model, {&window, 1}, token_at, {}).nats;
      EXPECT_NEAR(together.nats, apart, 1e-5 * apart) << "the batch must not matter";
    }
  }
  EXPECT_NEAR(score(Gpt(kSmallModel), scoring_windows(99, 70, 70), token_at, {}).loss(),
              std::log(101), 1e-5);
}

TEST(Score, ALargeVocabularyGivesWhatDoublePrecisionDoesWhereverTheLikelyPiecesLie) {
  torch::manual_seed(1);
  const torch::NoGradGuard no_autograd;
  constexpr int64_t kPieces = 20'001;
  const Tensor matrix = torch::randn({kPieces, 66}), targets = torch::randint(kPieces, {2, 20});
  const Tensor x = 0.6 * torch::randn({1, 20, 66}).repeat({2, 1, 1});  // Two texts that are alike.
  for (const Tensor& bias : {Tensor(), -2 * torch::rand({kPieces})}) {
    const Tensor expected =
        cross_entropy(x.to(torch::kDouble), matrix.to(torch::kDouble), targets, kReference, bias)
            .per_token;
    on_each_instruction_set([&] {
      EXPECT_TRUE(
          is_within(cross_entropy(x, matrix, targets, kFused, bias).per_token, expected, 5e-5));
    });
  }
}

TEST(Score, ABatchOfSequencesGivesWhatEachDoesAlone) {
  const auto model = random_model();
  std::vector<TokenIds> sequences;
  for (const int64_t length : {5, 1, 71, 2, 200, 30, 72}) {
    TokenIds& ids = sequences.emplace_back(length);
    for (TokenId& id : ids) id = torch::randint(101, {}).item<int>();
  }
  const auto each = score_each(*model, sequences, 35, {kFused});
  for (size_t n = 0; n < sequences.size(); ++n) {
    const int64_t length = std::ssize(sequences[n]);
    ASSERT_EQ(std::ssize(each[n]), length - 1);
    const Score alone = score(*model, scoring_windows(length, 70, 35),
                              [&](int64_t index) { return sequences[n][index]; }, {kReference});
    EXPECT_NEAR(std::accumulate(each[n].begin(), each[n].end(), 0.0), -alone.nats, 1e-3);
  }
}

TEST(Positions, WithNoneOneLayerCannotTellTheOrderOfEarlierTokens) {
  for (const Positions positions : {Positions::none, Positions::rotary}) {
    ModelConfig config = kSmallModel;
    config.layers = 1;
    config.positions = positions;
    const auto model = random_model(config);
    const Tensor logits = model->last_logits(torch::tensor({{5, 6, 7, 8}, {7, 5, 6, 8}}), {kFused});
    EXPECT_EQ(bool(is_close(logits[0], logits[1])), positions == Positions::none);
  }
}

TEST(Gpt, DrawsItsWeightsFromItsSeedAndLeavesTheGlobalGeneratorAlone) {
  const Tensor before = at::detail::getDefaultCPUGenerator().get_state();
  const auto embeddings = [](uint64_t seed) { return Gpt(kSmallModel, seed).parameters()[0]; };
  EXPECT_TRUE(embeddings(7).equal(embeddings(7)));
  EXPECT_FALSE(embeddings(7).equal(embeddings(8)));
  EXPECT_TRUE(at::detail::getDefaultCPUGenerator().get_state().equal(before));
}

TEST(Kernels, RefuseArgumentsOfTheWrongShape) {
  const Tensor x = torch::ones({2, 3, 4}), matrix = torch::ones({5, 4});
  EXPECT_THROW(linear(x[0], {matrix, torch::ones({3, 4})}, kFused), c10::Error);
  EXPECT_THROW(linear(x, {torch::ones({5, 3})}, kFused), c10::Error);
  EXPECT_THROW(rms_norm(x, torch::ones(3), kFused), c10::Error);
  EXPECT_THROW(cross_entropy(x, matrix, torch::zeros({2, 2}, torch::kLong), kFused), c10::Error);
}

}  // namespace
}  // namespace intibah
