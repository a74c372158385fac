// What each command does with a model on another device than the CPU.
#include "tests/project/meta_device.h"

#include "inspect/heads.h"
#include "inspect/maps.h"
#include "inspect/page.h"
#include "inspect/pronouns.h"
#include "project/gguf.h"
#include "tests/project/fixture.h"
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
    const SharedVectors shared(config.vocab_size, {0, 1});
    Trainer trainer(gpt, settings, backend, {}, {torch::full({config.vocab_size}, 1e-2), shared});
    const Tensor sequences = torch::randint(config.vocab_size, {settings.sequences(), 21});
    trainer.step(sequences, 0, 1);
    trainer.fold();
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

TEST_F(OnMeta, EveryVariantAndRecipeTrainsAndWaitsOnlyForTheLoss) {
  for (const Backend backend : {kLibtorchBfloat16, kReference}) {
    for (const ModelConfig& config : all_variants()) {
      const double dropout = config.attention == AttentionKind::linear ? 0 : 0.1;
      EXPECT_EQ(
          take_steps(config, {.batch_size = 2, .dropout = dropout}, backend)[MetaDevice::kWait], 2);
    }
    for (const StepSettings& settings :
         {StepSettings{.batch_size = 1, .accumulate = 2, .optimizer = {OptimizerKind::adamw}},
          StepSettings{.batch_size = 2, .softmax = Softmax::sampled, .rows = Rows::letters},
          StepSettings{.batch_size = 2, .rows = Rows::letters}}) {
      EXPECT_EQ(take_steps(kSmallModel, settings, backend)[MetaDevice::kWait], 2);
    }
  }
}

TEST_F(OnMeta, MuonStartsAsManyProductsForSixLayersAsForOne) {
  for (const int64_t layers : {1, 6}) {
    const Gpt gpt({.layers = layers});
    MetaDevice::move(gpt);
    for (const Tensor& weights : gpt.parameters())
      weights.mutable_grad() = torch::ones_like(weights);
    Optimizer optimizer(gpt, {}, kLibtorchBfloat16);
    MetaDevice::operations.clear();
    optimizer.update(0, 1, torch::ones({}, torch::kMeta));
    EXPECT_EQ(MetaDevice::operations["bmm"] + MetaDevice::operations["mm"], 3 * 5 * 3)
        << "shapes × steps × products";
  }
}

TEST_F(OnMeta, SamplingScoringAndInspectingWork) {
  const TokenIds ids = model.encode("نامت القطة في البيت.");
  const auto windows = scoring_windows(std::ssize(ids), 8, 8);
  EXPECT_EQ(generate(*model.gpt, ids, {.max_tokens = 3, .ignore_end = true}, model.options).size(),
            3);
  EXPECT_EQ(score_each(*model.gpt, {&ids, 1}, 8, model.options)[0].size(), ids.size() - 1);
  EXPECT_EQ(examine_heads(*model.gpt, ids, windows, kLibtorch, [](double) {}).score.loss(), 1);
  EXPECT_EQ(take_snapshot(*model.gpt, model.tokenizer, ids, model.options, 0, true).logits.size(),
            ids.size());

  const Gpt longer({.vocab_size = model.tokenizer.vocab_size(), .layers = 1, .context = 128});
  MetaDevice::move(longer);
  EXPECT_EQ(test_pronouns(longer, model.tokenizer, {cat_sentence()}, model.options).chance, 0.5);
}

TEST_F(OnMeta, TheWeightsReachFilesAndPagesThroughTheHost) {
  const Scratch folder;
  save_model(folder.path(), {model.gpt, 0, 0});
  EXPECT_EQ(load_model(folder.path()).gpt->parameters()[0].min().item<float>(), 1);
  const float one = 1;
  EXPECT_THAT(gguf_file(model, GgufType::f32),
              testing::HasSubstr(std::string(reinterpret_cast<const char*>(&one), 4)));
  EXPECT_TRUE(packed_model(*model.gpt)["weights"].contains("lm_head"));
}

}  // namespace
}  // namespace intibah
