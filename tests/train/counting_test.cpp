#include "train/counting.h"

#include "tests/scratch.h"
#include "tests/tensors.h"
#include "train/batches.h"

namespace intibah {
namespace {

constexpr int kClasses = 5, kTopics = 4, kEach = 15, kUsed = kClasses * kTopics * kEach;

// A piece's class tells what follows it, and its topic which documents have it.
Tensor features_of_made_up_text() {
  const Scratch folder;
  TokenWriter writer(folder / "tokens", kUsed + 1, 0);
  for (int64_t i = 0; i < 200'000; ++i) {
    // Each document keeps to a tenth of its topic's words, so that none is too common to count.
    const int64_t document = i / 512, word = (mix(1, document) + mix(2, i) % 2) % kEach;
    const TokenId piece = (word * kTopics + document % kTopics) * kClasses + i % kClasses;
    writer.append({&piece, 1}, 1);
  }
  writer.commit();
  const TokenFile tokens(folder / "tokens");
  return count_features(tokens, piece_frequencies(tokens)).to(torch::kFloat);
}

TEST(CountFeatures, TellAPiecesClassByItsNeighboursAndItsTopicByItsPassages) {
  const Tensor features = features_of_made_up_text();
  ASSERT_TRUE(features.isfinite().all().item<bool>());
  EXPECT_TRUE(features.equal(features_of_made_up_text()));
  const Tensors parts = features.slice(0, 0, kUsed).split(127, 1);
  const Tensor pieces = torch::arange(kUsed);
  const Tensor classes = pieces % kClasses, topics = pieces.floor_divide(kClasses) % kTopics;
  // The share of pieces whose most similar other piece has the same label.
  const auto agreement = [](const Tensor& part, const Tensor& labels) {
    const Tensor nearest = part.mm(part.t()).fill_diagonal_(-1).argmax(1);
    return (labels.take(nearest) == labels).to(torch::kFloat).mean().item<float>();
  };
  EXPECT_EQ(agreement(parts[0], classes), 1);
  EXPECT_EQ(agreement(parts[1], classes), 1);
  EXPECT_EQ(agreement(parts[2], topics), 1);
  EXPECT_EQ(features[kUsed].slice(0, 0, 3L * 127).abs().sum().item<float>(), 0)
      << "a piece that never came";
}

TEST(CountFeatures, MoveAPieceThatWasNotInTheStepAsTheyMoveItsLike) {
  const Gpt model({.vocab_size = 3, .layers = 1, .width = 4});
  const Tensor features = torch::eye(kCountFeatures).index_select(0, torch::tensor({0, 0, 1}));
  const Tensor before = model.embeddings().input.detach().clone();
  EmbeddingTrainer embeddings(model, {Softmax::full, Sharing::counts}, {.weight_decay = 0},
                              {torch::ones({3}) / 3, {}, features}, kFused);
  const StepInputs batch = embeddings.gather(torch::tensor({{0, 0}}), 1);
  (batch.embeddings.input.sum() + batch.embeddings.output.sum()).backward();
  embeddings.update(batch, 0, 1);
  embeddings.write_to(model);
  const Tensor change = model.embeddings().input.detach() - before;
  EXPECT_LT(change[1].max().item<float>(), -0.05);
  EXPECT_EQ(change[2].abs().max().item<float>(), 0);
}

}  // namespace
}  // namespace intibah
