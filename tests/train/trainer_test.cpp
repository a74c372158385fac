#include "train/trainer.h"

#include "model/score.h"
#include "tests/instruction_sets.h"
#include "tests/scratch.h"
#include "tests/tensors.h"
#include "train/parallel.h"

namespace intibah {
namespace {

Tensor flat(const Gpt& model) {
  Tensors all;
  for (const auto& [name, weights] : named_weights(model))
    all.push_back(weights.detach().flatten());
  return torch::cat(all);
}

// Equally common pieces, each with two shared vectors.
Vocabulary even_vocabulary(int pieces) {
  Vocabulary vocabulary{torch::full({pieces}, 1.0 / pieces)};
  for (int piece = 0; piece < pieces; ++piece)
    vocabulary.shared.push_back({piece % 5, 5 + piece / 4});
  vocabulary.features = (0.05 * torch::randn({pieces, kCountFeatures})).to(torch::kHalf);
  return vocabulary;
}

// What three steps add to the weights.
Tensor change(const StepSettings& settings, Backend backend) {
  ModelConfig config = kSmallModel;
  config.vocab_size = 1001;  // So that a step leaves pieces out.
  const auto model = random_model(config);
  const Tensor before = flat(*model), batches = torch::randint(config.vocab_size, {3, 6, 71});
  Trainer trainer(*model, settings, even_vocabulary(config.vocab_size), backend);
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

TEST(Trainer, EachKindOfEmbeddingsMatchesItsFormulasAndAccumulates) {
  for (const EmbeddingSettings kind : {EmbeddingSettings{Softmax::sampled, Sharing::letters},
                                       {Softmax::sampled, Sharing::counts},
                                       {Softmax::sampled, Sharing::plain},
                                       {Softmax::full, Sharing::letters},
                                       {Softmax::full, Sharing::plain}}) {
    StepSettings settings{.batch_size = 6, .clip = 0.1, .embeddings = kind};
    const Tensor expected = change(settings, kReference);
    settings.batch_size = 2;
    settings.accumulate = 3;
    on_each_instruction_set(
        [&] { EXPECT_LT(relative_gap(change(settings, kFused), expected), 1e-3); });
  }
}

struct Threads {
  explicit Threads(int count) { at::set_num_threads(count); }
  Threads(const Threads&) = delete;
  Threads& operator=(const Threads&) = delete;
  ~Threads() { at::set_num_threads(kUsual); }
  static inline const int kUsual = at::get_num_threads();
};

TEST(Trainer, AnyNumberOfThreadsTakesTheSameStepAndRepeatsItExactly) {
  for (const StepSettings& settings :
       {StepSettings{.batch_size = 6, .dropout = 0.2, .clip = 0.1},
        StepSettings{.batch_size = 3, .accumulate = 2, .embeddings = {Softmax::full}}}) {
    const Threads one(1);
    const Tensor expected = change(settings, kFused);
    for (const int count : {2, 4, 6, 16}) {  // 16 are too many to take their own sequences.
      const Threads threads(count);
      const Tensor actual = change(settings, kFused);
      EXPECT_LT(relative_gap(actual, expected), 1e-3) << count;
      EXPECT_TRUE(change(settings, kFused).equal(actual)) << count;
    }
  }
}

TEST(WorkSplit, ThreadsTakeTheirOwnSequencesIfThatKeepsThemBusyAndFitsInMemory) {
  const Threads threads(16);
  const auto plan = [](const ModelConfig& config, const StepSettings& settings) {
    return split_work(config, settings, kFused, torch::kCPU, settings.sequences());
  };
  const ModelConfig planned{
      .vocab_size = 32768, .heads = 3, .width = 192, .feed_forward = 512, .context = 256};
  EXPECT_EQ(plan(planned, {.batch_size = 16}).workers, 16);
  EXPECT_EQ(plan(planned, {.batch_size = 16, .embeddings = {Softmax::full}}).workers, 1);
  EXPECT_EQ(plan({}, {.batch_size = 17}).workers, 1);
  EXPECT_EQ(plan({}, {.batch_size = 2, .accumulate = 32}).workers, 1);
  const WorkSplit accumulating = plan({}, {.batch_size = 32, .accumulate = 8});
  EXPECT_EQ(accumulating.workers * accumulating.micro_batch, 32)
      << "--batch-size bounds the memory";
}

TEST(WorkSplit, AGpusMicroBatchFollowsItsMemory) {
  const ModelConfig base{.vocab_size = 16384,
                         .layers = 6,
                         .heads = 8,
                         .width = 512,
                         .feed_forward = 1376,
                         .context = 512};
  EXPECT_EQ(gpu_micro_batch_size(base, 4e9), 5);
  EXPECT_GE(gpu_micro_batch_size(base, 80e9), 64) << "the base preset's whole batch";
  EXPECT_EQ(gpu_micro_batch_size(base, 1e8), 1);
}

TEST(Trainer, TheSampledSoftmaxLearnsTheFullOnesProbabilities) {
  ModelConfig config = kSmallModel;
  config.vocab_size = 2000;
  config.layers = 1;
  const Gpt model(config);
  torch::manual_seed(1);
  Tensor shares = 1.0 / torch::arange(1, 2001, torch::kFloat);
  shares /= shares.sum();
  const auto draw = [&](int64_t count) {
    return shares.multinomial(count * 71, true).view({count, 71});
  };
  Trainer trainer(model, {.batch_size = 4}, {shares}, kFused);
  double estimate = 0;
  for (int step = 0; step < 300; ++step) {
    const double loss = trainer.step(draw(4), step, 1 - step / 300.0);
    if (step >= 250) estimate += loss / 50;
  }
  const Tensor unseen = draw(100);
  const double loss =
      model.loss(unseen.slice(1, 0, -1), unseen.slice(1, 1), {kFused}).mean.item<double>();
  EXPECT_NEAR(loss, -(shares * shares.log()).sum().item<double>(), 0.12) << "the entropy";
  EXPECT_NEAR(estimate, loss, 0.1);
}

TEST(Trainer, DecaysEachGroupAtItsOwnRate) {
  const auto model = random_model();
  // With no final gain, no gradient reaches the weights, and only the decay is left.
  for (const auto& [name, weights] : named_weights(*model))
    weights.detach().fill_(name == "model.norm.weight" ? 0 : 1);
  Trainer trainer(*model, {.batch_size = 2, .optimizer = {.weight_decay = 0.5}},
                  even_vocabulary(101), kFused);
  trainer.step(torch::randint(101, {2, 71}), 0, 1);
  const NamedTensors weights = named_weights(*model);
  const auto lost = [&](const char* name) { return 1 - weights.at(name).mean().item<double>(); };
  EXPECT_NEAR(lost("model.layers.0.mlp.down_proj.weight"), 0.02 * 0.5, 1e-6);
  EXPECT_NEAR(lost("model.embed_tokens.weight"), 0.05 * 0.5, 1e-6);
  EXPECT_NEAR(lost("lm_head.weight"), 0.006 * 0.5 * 2, 1e-6);
  EXPECT_EQ(lost("model.layers.0.input_layernorm.weight"), 0);
}

TEST(Trainer, AccumulatingIsOneLargerBatchWithTheSameDropout) {
  const Tensor whole = change({.batch_size = 6, .dropout = 0.2}, kFused);
  EXPECT_LT(relative_gap(change({.batch_size = 2, .accumulate = 3, .dropout = 0.2}, kFused), whole),
            1e-3);
  EXPECT_GT(relative_gap(change({.batch_size = 6}, kFused), whole), 0.1);
}

TEST(Trainer, ClipsTheNormOfAllGradientsTogether) {
  const auto model = random_model();
  const Tensor sequences = torch::randint(101, {2, 71});
  const Tensor loss = model->loss(sequences.slice(1, 0, -1), sequences.slice(1, 1), {}).mean;
  double squares = 0;
  for (const Tensor& gradient : torch::autograd::grad({loss}, model->parameters()))
    squares += gradient.square().sum().item<double>();
  const Tensor gain = named_weights(*model).at("model.norm.weight");
  const Tensor unclipped = torch::autograd::grad(
      {model->loss(sequences.slice(1, 0, -1), sequences.slice(1, 1), {}).mean}, {gain})[0];

  Trainer trainer(*model, {.batch_size = 2, .clip = 0.01, .embeddings = {Softmax::full}},
                  even_vocabulary(101), kFused);
  trainer.step(sequences, 0, 1);
  EXPECT_TRUE(is_close(gain.grad(), unclipped * 0.01 / std::sqrt(squares), 1e-4));
}

TEST(Optimizer, AdamWFollowsItsFormula) {
  const auto model = random_model();
  Optimizer optimizer(*model, {OptimizerKind::adamw, 0.003, 0.5}, kFused);
  const Tensor weights = optimizer.parameters().at(1);
  ASSERT_EQ(weights.dim(), 2);
  Tensor expected = weights.detach().clone(), mean = torch::zeros({}), square = torch::zeros({});
  for (int step = 1; step <= 3; ++step) {
    for (const Tensor& each : optimizer.parameters()) each.mutable_grad() = torch::randn_like(each);
    mean = 0.8 * mean + 0.2 * weights.grad();
    square = 0.99 * square + 0.01 * weights.grad().square();
    expected = expected * (1 - 0.003 * 0.5) - 0.003 * mean / (1 - std::pow(0.8, step)) /
                                                  (square / (1 - std::pow(0.99, step))).sqrt();
    optimizer.update(step - 1, 1);
  }
  EXPECT_TRUE(is_within(weights, expected, 1e-6));
}

TEST(Trainer, EveryVariantLearnsOnEveryBackend) {
  const Tensor counting = torch::arange(42).view({2, 21});
  for (const ModelConfig& config : all_variants()) {
    for (const Backend backend : {kFused, kFusedBfloat16, kFusedInt16, kLibtorchBfloat16}) {
      const Gpt model(config);
      Trainer trainer(model, {.batch_size = 2}, even_vocabulary(101), backend);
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
  for (const Backend backend : {kFused, kFusedInt16}) {
    Trainer trainer(*model, {.batch_size = 2}, even_vocabulary(101), backend);
    EXPECT_THAT([&] { trainer.step(torch::randint(101, {2, 71}), 0, 1); }, refuses("diverged"));
    EXPECT_TRUE(flat(*model).equal(before));
  }
}

TEST(Optimizer, GivesMuonOnlyTrueMatricesAndTakesAParameterOfAnyShape) {
  const auto model = random_model();
  const auto block = model->named_modules()["layers.0"];
  const std::map<std::string, std::vector<int64_t>> shapes{
      {"scalar", {}}, {"vector", {3}}, {"column", {3, 1}}, {"cube", {3, 2, 2}}, {"matrix", {3, 2}}};
  for (const auto& [name, shape] : shapes) block->register_parameter(name, torch::ones(shape));
  Optimizer optimizer(*model, {}, kFused);
  for (const Tensor& each : optimizer.parameters()) each.mutable_grad() = torch::randn_like(each);
  optimizer.update(0, 1);
  const Scratch folder;
  save_tensors(folder / "state", optimizer.state(), 1);
  load_tensors(folder / "state", optimizer.state());
  for (const auto& [name, shape] : shapes) {
    EXPECT_EQ(optimizer.state().contains("model.layers.0." + name + ".weight.momentum"),
              name == "matrix");
    EXPECT_TRUE((block->named_parameters()[name] != 1).all().item<bool>()) << name;
  }
}

TEST(Trainer, NamesAParameterThatNoFormulaUses) {
  const auto model = random_model();
  model->named_modules()["layers.1"]->register_parameter("gate", torch::ones(3));
  Trainer trainer(*model, {.batch_size = 2}, {torch::full({101}, 1e-2), VectorLists(101)}, kFused);
  EXPECT_THAT([&] { trainer.step(torch::randint(101, {2, 9}), 0, 1); }, refuses("layers.1.gate"));
}

TEST(Trainer, LeavesTheModelWithWhatItHasLearntWheneverThatIsAsked) {
  const Gpt model(kSmallModel);
  const Tensor ids = torch::arange(9).repeat({2, 1});
  const auto loss = [&] {
    return model.loss(ids.slice(1, 0, -1), ids.slice(1, 1), {kFused}).mean.item<double>();
  };
  double midway = 0;
  {
    Trainer trainer(model, {.batch_size = 2}, {torch::full({101}, 1e-2), VectorLists(101)}, kFused);
    for (int64_t step = 0; step < 20; ++step) {
      if (step == 10) midway = loss();
      trainer.step(ids, step, 1);
    }
  }
  EXPECT_LT(midway, std::log(101) - 1);
  EXPECT_LT(loss(), midway);
}

}  // namespace
}  // namespace intibah
