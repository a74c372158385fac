#include "train/embeddings.h"

#include "tests/instruction_sets.h"
#include "tests/tensors.h"

namespace intibah {
namespace {

TEST(SparseEmbedding, ASharedVectorMovesThePiecesThatWereNotInTheStep) {
  for (const Backend backend : {kReference, kFused}) {
    SparseEmbedding matrix(torch::ones({3, 2}), {{0}, {0}, {}}, 0.1, 0.5, backend);
    matrix.update(torch::tensor({0}), torch::tensor({{3.0F, -3.0F}}), 0, 1);
    // All decay to 0.95. A first step is the rate for an own vector, and 0.35 of it for a shared.
    EXPECT_TRUE(is_within(matrix.rows(torch::arange(3)),
                          torch::tensor({{0.815, 1.085}, {0.915, 0.985}, {0.95, 0.95}}), 1e-5));
  }
}

TEST(SparseEmbedding, VisitingOnlyWhatWasUsedEqualsUpdatingAll) {
  const auto trained = [](Backend backend) {
    torch::manual_seed(1);
    VectorLists shared(300);
    for (int piece = 0; piece < 300; ++piece) shared[piece] = {piece % 7, 7 + piece / 3};
    // The decay is strong enough for the common factor to be multiplied in on the way.
    SparseEmbedding matrix(torch::randn({300, 21}), shared, 0.1, 2, backend);
    for (int step = 0; step < 50; ++step) {
      const Tensor pieces = torch::randperm(300).slice(0, 0, 90);
      matrix.update(pieces, torch::randn({90, 21}) * torch::rand({}), step, 1);
    }
    return matrix.rows(torch::arange(300));
  };
  const Tensor expected = trained(kReference);
  on_each_instruction_set([&] { EXPECT_TRUE(is_close(trained(kFused), expected, 1e-4)); });
}

TEST(SampledSoftmax, TheBatchIndexesItsRowsAndTheBiasIsEachPiecesRealChanceOfBeingScored) {
  torch::manual_seed(1);
  constexpr int kPieces = 1000, kTokens = 200, kSteps = 3000;
  Tensor frequencies = 1.0 / torch::arange(1, kPieces + 1, torch::kFloat);
  frequencies /= frequencies.sum();
  const Gpt model({.vocab_size = kPieces, .layers = 1, .width = 4});
  EmbeddingTrainer embeddings(model, {}, {}, {frequencies}, kFused);
  const Tensor times = torch::zeros({kPieces}), bias = torch::zeros({kPieces});
  for (int step = 0; step < kSteps; ++step) {
    const Tensor sequence = frequencies.multinomial(kTokens + 1, true).unsqueeze(0);
    const StepInputs batch = embeddings.gather(sequence, mix(1, step));
    ASSERT_TRUE(batch.input_pieces.take(batch.ids).equal(sequence.slice(1, 0, -1)));
    ASSERT_TRUE(batch.output_pieces.take(batch.targets).equal(sequence.slice(1, 1)));
    times.index_add_(0, batch.output_pieces, torch::ones({batch.output_pieces.numel()}));
    bias.index_copy_(0, batch.output_pieces, batch.embeddings.logit_bias);
  }
  EXPECT_TRUE(is_within(times / kSteps, (-bias).exp(), 0.04));
}

}  // namespace
}  // namespace intibah
