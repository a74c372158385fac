#include "train/trainer.h"

#include "tests/instruction_sets.h"
#include "tests/scratch.h"
#include "tests/tensors.h"

namespace intibah {
namespace {

Tensor flat(const Gpt& model) {
  Tensors all;
  for (const Tensor& weights : model.parameters()) all.push_back(weights.detach().flatten());
  return torch::cat(all);
}

// What three steps add to the weights.
Tensor change(const StepSettings& settings, Backend backend) {
  const auto model = random_model();
  const Tensor before = flat(*model), batches = torch::randint(101, {3, 6, 71});
  Trainer trainer(*model, settings, backend);
  for (int step = 0; step < 3; ++step) trainer.step(batches[step], step, 1);
  return flat(*model) - before;
}

double relative_gap(const Tensor& a, const Tensor& b) {
  return ((a - b).norm() / b.norm()).item<double>();
}

TEST(Trainer, TheFusedOptimisersMatchTheirFormulas) {
  for (const OptimizerKind kind : {OptimizerKind::muon, OptimizerKind::adamw}) {
    const StepSettings settings{
        .batch_size = 6, .clip = 0.1, .optimizer = {kind, default_learning_rate(kind), 0.5}};
    const Tensor expected = change(settings, kReference);
    on_each_instruction_set(
        [&] { EXPECT_LT(relative_gap(change(settings, kFused), expected), 1e-3); });
  }
}

TEST(Optimizer, DecaysEachGroupAtItsOwnRate) {
  const auto model = random_model();
  for (Tensor& weights : model->parameters()) {
    weights.detach().fill_(1);
    weights.mutable_grad() = torch::zeros_like(weights);
  }
  Optimizer optimizer(*model, {.weight_decay = 0.5}, kFused);
  optimizer.update(0, 1, torch::ones({}));
  const NamedTensors weights = named_weights(*model);
  const auto lost = [&](const char* name) { return 1 - weights.at(name).mean().item<double>(); };
  EXPECT_NEAR(lost("model.layers.0.mlp.down_proj.weight"), 0.02 * 0.5, 1e-6);
  EXPECT_NEAR(lost("model.embed_tokens.weight"), 0.05 * 0.5, 1e-6);
  EXPECT_NEAR(lost("lm_head.weight"), 0.006 * 0.5 * 2, 1e-6);
  EXPECT_EQ(lost("model.norm.weight"), 0);
}

TEST(Trainer, AccumulatingIsOneLargerBatchWithTheSameDropout) {
  const Tensor whole = change({.batch_size = 6, .dropout = 0.2}, kFused);
  EXPECT_LT(relative_gap(change({.batch_size = 2, .accumulate = 3, .dropout = 0.2}, kFused), whole),
            1e-3);
  EXPECT_GT(relative_gap(change({.batch_size = 6}, kFused), whole), 0.1);
}

TEST(Trainer, ClipsTheNormOfAllGradientsTogether) {
  const auto model = random_model();
  Trainer trainer(*model, {.batch_size = 2, .clip = 0.01, .optimizer = {OptimizerKind::adamw}},
                  kFused);
  trainer.step(torch::randint(101, {2, 71}), 0, 1);
  double squares = 0;
  for (const auto& [name, moment] : trainer.optimizer().state()) {
    if (name.ends_with(".mean")) squares += moment.square().sum().item<double>();
  }
  EXPECT_NEAR(std::sqrt(squares), 0.01 * (1 - 0.8), 1e-7);
}

TEST(Trainer, EveryVariantLearnsOnEveryBackend) {
  const Tensor counting = torch::arange(42).view({2, 21});
  for (const ModelConfig& config : all_variants()) {
    for (const Backend backend : {kFused, kFusedBfloat16}) {
      const Gpt model(config);
      Trainer trainer(model, {.batch_size = 2}, backend);
      double loss = 0;
      for (int step = 0; step < 30; ++step) loss = trainer.step(counting, step, 1);
      EXPECT_LT(loss, std::log(101) / 3);
    }
  }
}

TEST(Trainer, ALossThatIsNotFiniteStopsBeforeTheUpdate) {
  const auto model = random_model();
  model->named_parameters()["norm"].detach().fill_(INFINITY);
  const Tensor before = flat(*model);
  Trainer trainer(*model, {.batch_size = 2}, kFused);
  EXPECT_THAT([&] { trainer.step(torch::randint(101, {2, 71}), 0, 1); }, refuses("diverged"));
  EXPECT_TRUE(flat(*model).equal(before));
}

}  // namespace
}  // namespace intibah
