// What each command does with a model on another device than the CPU.
#include "tests/experiment/meta_device.h"

#include "inspect/heads.h"
#include "inspect/maps.h"
#include "inspect/page.h"
#include "inspect/pronouns.h"
#include "model/model.h"
#include "tests/experiment/fixture.h"
#include "tests/tensors.h"
#include "train/trainer.h"

namespace intibah {
namespace {

class OnMeta : public testing::Test {
 protected:
  OnMeta() {
    MetaDevice::move(*model.gpt);
    model.options.backend = kLibtorch;
  }

  // Returns how often each operation ran in a second step.
  static std::map<std::string, int> take_steps(const ModelConfig& config,
                                               const StepSettings& settings, Backend backend) {
    const Gpt gpt(config);
    MetaDevice::move(gpt);
    const VectorLists shared(config.vocab_size, {0, 1});
    const Tensor features = torch::ones({config.vocab_size, kCountFeatures}, torch::kHalf);
    Trainer trainer(gpt, settings, {torch::full({config.vocab_size}, 1e-2), shared, features},
                    backend);
    const Tensor sequences = torch::randint(config.vocab_size, {settings.sequences(), 21});
    trainer.step(sequences, 0, 1);
    gpt.embeddings();
    const Scratch folder;
    save_tensors(folder / "state", trainer.state(), 1);
    load_tensors(folder / "state", trainer.state());
    MetaDevice::operations.clear();
    trainer.step(sequences, 1, 1);
    return MetaDevice::operations;
  }

  Model model = Model::load(SOURCE_DIR "/tests/fixtures/v1");
  MetaDevice device;
};

TEST_F(OnMeta, MixingDevicesIsCaught) {
  const Tensor there = torch::ones({2, 2}, torch::kMeta), here = torch::ones({2, 2});
  EXPECT_THROW(there.mm(here), c10::Error);
  EXPECT_THROW(here.sum().add_(there.sum()), c10::Error);
  EXPECT_THROW(torch::cat({there, here}), c10::Error);
  EXPECT_TRUE((there * here.sum()).cpu().equal(here));
}

TEST_F(OnMeta, EveryVariantAndRecipeTrainsAndWaitsOnlyForTheLossAndTheNorm) {
  for (const Backend backend : {kLibtorchBfloat16, kReference}) {
    for (const ModelConfig& config : all_variants()) {
      const double dropout = config.attention == AttentionKind::linear ? 0 : 0.1;
      EXPECT_EQ(
          take_steps(config, {.batch_size = 2, .dropout = dropout}, backend)[MetaDevice::kWait], 2);
    }
    for (const StepSettings& settings :
         {StepSettings{.batch_size = 1, .accumulate = 2, .optimizer = {OptimizerKind::adamw}},
          StepSettings{.batch_size = 2, .embeddings = {Softmax::full}},
          StepSettings{.batch_size = 2, .embeddings = {.sharing = Sharing::counts}},
          StepSettings{.batch_size = 2, .embeddings = {.sharing = Sharing::plain}}}) {
      EXPECT_EQ(take_steps(kSmallModel, settings, backend)[MetaDevice::kWait], 2);
    }
  }
}

TEST_F(OnMeta, MuonStartsAsManyMatmulsForSixLayersAsForOne) {
  for (const int64_t layers : {1, 6}) {
    const Gpt gpt({.layers = layers});
    MetaDevice::move(gpt);
    for (const Tensor& weights : gpt.parameters())
      weights.mutable_grad() = torch::ones_like(weights);
    Optimizer optimizer(gpt, {}, kLibtorchBfloat16);
    MetaDevice::operations.clear();
    optimizer.update(0, 1);
    EXPECT_EQ(MetaDevice::operations["bmm"] + MetaDevice::operations["mm"], 3 * 5 * 3)
        << "shapes × steps × matmuls";
  }
}

// The device holds no numbers, so these can show only where the work is done.
TEST_F(OnMeta, SamplingScoringAndInspectingComputeThereAndReadBackOnlyTheirResults) {
  const TokenIds ids = model.encode("نامت القطة في البيت.");
  const auto windows = scoring_windows(std::ssize(ids), 8, 8);
  const Gpt longer({.vocab_size = model.tokenizer.vocab_size(), .layers = 1, .context = 128});
  MetaDevice::move(longer);
  const auto waits_of = [](const std::function<void()>& work) {
    MetaDevice::operations.clear();
    work();
    EXPECT_GT(MetaDevice::operations["mm"], 0);
    return MetaDevice::operations[MetaDevice::kWait];
  };
  EXPECT_EQ(waits_of([&] {
              generate(*model.gpt, {ids}, {.max_tokens = 3, .ignore_end = true}, model.options);
            }),
            3)
      << "each token's logits";
  EXPECT_EQ(waits_of([&] { score_each(*model.gpt, {&ids, 1}, 8, model.options); }), 1)
      << "the losses";
  EXPECT_EQ(waits_of([&] { examine_heads(*model.gpt, ids, windows, kLibtorch, [](double) {}); }), 4)
      << "two scores, and the weights of two windows";
  EXPECT_EQ(
      waits_of([&] { take_snapshot(*model.gpt, model.tokenizer, ids, model.options, 0, true); }), 3)
      << "qkv, the weights and the logits";
  EXPECT_EQ(
      waits_of([&] { test_pronouns(longer, model.tokenizer, {cat_sentence()}, model.options); }), 2)
      << "the likeliest tokens and the weights";
}

TEST_F(OnMeta, EachWeightIsCopiedToTheHostOnceForAFileOrAPage) {
  const Scratch folder;
  for (const auto& write : std::vector<std::function<void()>>{
           [&] { model.save(folder.path(), 0); }, [&] { gguf_file(model, GgufType::f32); },
           [&] { packed_model(*model.gpt); }}) {
    MetaDevice::operations.clear();
    write();
    EXPECT_EQ(MetaDevice::operations[MetaDevice::kWait], std::ssize(model.gpt->parameters()));
  }
}

}  // namespace
}  // namespace intibah
