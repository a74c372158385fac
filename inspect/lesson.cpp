#include "inspect/lesson.h"

#include "inspect/live.h"
#include "inspect/page.h"

namespace intibah {
namespace {

// A sentence is an animal, a place, and the sound that the animal makes. The place tells nothing,
// so only attention to the animal can give the sound.
constexpr std::array kWords{"<s>",  "القطة", "الكلب", "العصفور", "هنا",
                            "هناك", "تموء",  "ينبح",  "يغرد"};
constexpr std::array<int64_t, 3> kAnimals{1, 2, 3}, kSounds{6, 7, 8};
constexpr std::array<int64_t, 2> kPlaces{4, 5};

Tensor lesson_sentences() {
  Tensors sentences;
  for (size_t animal = 0; animal < kAnimals.size(); ++animal) {
    for (const int64_t place : kPlaces)
      sentences.push_back(torch::tensor({int64_t{0}, kAnimals[animal], place, kSounds[animal]}));
  }
  return torch::stack(sentences);
}

// Gradient descent on all six sentences at once. Every matrix moves equally far, so that each stage
// comes to do something that can be seen.
void learn(Gpt& model) {
  constexpr int kSteps = 150;
  const Tensor sentences = lesson_sentences();
  for (int step = 0; step < kSteps; ++step) {
    model.zero_grad();
    model.loss(sentences.slice(1, 0, -1), sentences.slice(1, 1), {}).mean.backward();
    const double distance = 0.08 * (kSteps - step) / kSteps;
    for (const Tensor& weights : model.parameters())
      weights.detach().sub_(weights.grad() / (weights.grad().norm() + 1e-8), distance);
  }
}

// A model this small may find one animal by ruling out the others, which would mislead a student.
bool attends_to_each_animal(const Gpt& model) {
  std::vector<AttentionStages> layers;
  model.logits(lesson_sentences().slice(1, 0, -1), {.trace = &layers});
  return layers[0].weights.select(2, -1).select(2, 1).min().item<float>() > 0.6;
}

}  // namespace

std::string lesson_page() {
  const ModelConfig shape{.vocab_size = kWords.size(),
                          .layers = 1,
                          .heads = 1,
                          .width = 4,
                          .feed_forward = 6,
                          .context = 3};
  std::unique_ptr<Gpt> model;
  for (uint64_t seed = 1; seed <= 50; ++seed) {
    model = std::make_unique<Gpt>(shape, seed);
    learn(*model);
    if (attends_to_each_animal(*model)) break;
  }
  const nlohmann::json data = {
      {"model", packed_model(*model)}, {"words", kWords}, {"choices", {kAnimals, kPlaces}}};
  return assemble_page("lesson", data.dump());
}

}  // namespace intibah
