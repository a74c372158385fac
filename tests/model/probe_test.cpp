// An edit to a formula is imitated by replacing one of the LibTorch operations that it calls. The
// kernels call none of these, so they stay as they were, as they do after a real edit.
#include "model/probe.h"

#include <torch/library.h>

#include "model/generate.h"
#include "model/storage.h"
#include "tests/scratch.h"
#include "tests/tensors.h"

namespace intibah {
namespace {

constexpr auto kEditKey = c10::DispatchKey::TESTING_ONLY_GenericMode;
using Unedited = c10::impl::ExcludeDispatchKeyGuard;

class Edit {
 public:
  Edit(const char* operation, auto replacement) {
    others_.fallback(torch::CppFunction::makeFallthrough());
    aten_.impl(operation, replacement);
  }

 private:
  torch::Library others_{torch::Library::IMPL, "_", kEditKey, __FILE__, __LINE__};
  torch::Library aten_{torch::Library::IMPL, "aten", kEditKey, __FILE__, __LINE__};
  c10::impl::IncludeDispatchKeyGuard enabled_{kEditKey};
};

using OptionalType = std::optional<torch::ScalarType>;

Tensor gelu_for_silu(const Tensor& x) { return torch::gelu(x); }

Tensor silu_without_gradient(const Tensor& x) { return x * x.sigmoid().detach(); }

Tensor weaker_norm(const Tensor& x) { return x.pow(-0.45); }

Tensor other_rotation(const Tensor& a, const Tensor& b, const c10::Scalar& /*alpha*/) {
  return a + b * (a.dim() == 4 ? -0.9 : -1);  // Only the rotation subtracts in four dimensions.
}

Tensor sharper_loss(const Tensor& x, int64_t dimension, OptionalType type) {
  const Unedited guard(kEditKey);
  return (1.1 * x).log_softmax(dimension, type);
}

// As a student might write it, taking the queries to start at position 0.
Tensor alibi(const Tensor& scores, int64_t dimension, OptionalType /*type*/) {
  const Unedited guard(kEditKey);
  const Tensor distances =
      torch::arange(scores.size(-2)).unsqueeze(1) - torch::arange(scores.size(-1));
  return (scores - 0.1 * distances.abs()).softmax(dimension);
}

// It wraps the last token round to the first position.
Tensor careless_shift(const Tensor& x) { return x * x.roll(1, 1).sigmoid(); }

Formulas set_of(std::initializer_list<Formula> formulas) {
  Formulas set;
  for (const Formula formula : formulas) set.set(static_cast<size_t>(formula));
  return set;
}

TEST(Probe, FindsTheStockFormulasUnchanged) {
  for (const ModelConfig& config : all_variants()) {
    const Arithmetic found = probe_arithmetic(config);
    EXPECT_EQ(found.as_written, Formulas());
    for (size_t n = 0; n < found.signature.size(); ++n) {
      // This is a tenth of the tolerance, which leaves the rest to other processors.
      EXPECT_NEAR(found.signature[n], stock_signature(config)[n], 2e-5);
    }
  }
}

void expect_to_take_effect(const char* operation, auto replacement, Formulas changed,
                           bool changes_logits) {
  SCOPED_TRACE(operation);
  const Edit edit(operation, replacement);
  const auto model = random_model();
  EXPECT_EQ(model->arithmetic().as_written, changed);
  EXPECT_EQ(model->is_standard(), !changes_logits);
  const Tensor ids = torch::randint(101, {2, 20});
  const auto gradient = [&](Backend backend) {
    return torch::autograd::grad({model->loss(ids, ids, {backend}).mean}, model->parameters())[0];
  };
  for (const Backend backend : {kFused, kLibtorch})
    EXPECT_TRUE(is_close(gradient(backend), gradient(kReference)));
}

TEST(Probe, AnEditOfEachFormulaTakesEffectAndLeavesTheOthersFast) {
  using enum Formula;
  expect_to_take_effect("softmax.int", alibi, set_of({attention}), true);
  expect_to_take_effect("sub.Tensor", other_rotation, set_of({attention}), true);
  expect_to_take_effect("silu", gelu_for_silu, set_of({feed_forward}), true);
  expect_to_take_effect("silu", silu_without_gradient, set_of({feed_forward}), false);
  expect_to_take_effect("rsqrt", weaker_norm, set_of({attention, norm}), true);
  expect_to_take_effect("log_softmax.int", sharper_loss, set_of({loss}), false);
}

TEST(Probe, AFormulaThatIgnoresTheCacheStillGeneratesWhatFullPassesDo) {
  const Edit edit("softmax.int", alibi);
  const auto model = random_model();
  EXPECT_FALSE(model->arithmetic().can_cache);
  TokenIds ids{kStartToken, 7, 9};
  const SamplingSettings greedy{.max_tokens = 20, .temperature = 0, .ignore_end = true};
  for (const TokenId id : generate(*model, {ids}, greedy, {kFused})) {
    ASSERT_EQ(id, model->last_logits(as_batch(ids, *model), {}).argmax().item<TokenId>());
    ids.push_back(id);
  }
  EXPECT_EQ(ids.size(), 23);
}

TEST(Probe, RefusesAFormulaThatSeesLaterTokens) {
  const Edit edit("silu", careless_shift);
  EXPECT_THAT([] { random_model(); }, refuses("see later ones"));
}

TEST(Probe, AModelOpensOnlyUnderTheFormulasThatItWasSavedWith) {
  const Scratch folder;
  save_model(folder / "stock", {random_model()});
  {
    const Edit edit("silu", gelu_for_silu);
    save_model(folder / "changed", {random_model()});
    EXPECT_FALSE(load_model(folder / "changed").gpt->is_standard());
    EXPECT_THAT([&] { load_model(folder / "stock"); }, refuses("with the stock formulas"));
  }
  EXPECT_THAT(read_file(folder / "changed/config.json"), testing::Not(testing::HasSubstr("wen3")));
  EXPECT_THAT([&] { load_model(folder / "changed"); }, refuses("other formulas"));
}

TEST(Options, AreSavedWithTheModelAndRefusedByABuildThatLacksThem) {
  const Scratch folder;
  declared_options().push_back({"test-cap", "", "0"});
  ModelConfig config = kSmallModel;
  config.options.set("test-cap", "0.0");
  EXPECT_EQ(config, kSmallModel);
  EXPECT_THAT([&] { config.options.set("test-cap", "wide"); }, refuses("takes a number"));
  config.options.set("test-cap", "30");
  save_model(folder.path(), {random_model(config)});
  const auto loaded = load_model(folder.path()).gpt;
  EXPECT_EQ(loaded->config().options.number("test-cap"), 30);
  EXPECT_FALSE(loaded->is_standard());
  EXPECT_TRUE(loaded->arithmetic().as_written.all()) << "the probe cannot see what it does";
  declared_options().pop_back();
  EXPECT_THAT([&] { load_model(folder.path()); }, refuses("'test-cap'"));
}

}  // namespace
}  // namespace intibah
