// From a text file to a sample, with the classes that `intibah train` uses. That command adds the
// readers, the plan, validation and checkpoints.
//
//   ./run example data/stories/animals.txt 600
#include <iostream>

#include "model/model.h"
#include "train/batches.h"
#include "train/loop.h"

using namespace intibah;

void train_and_sample(const fs::path& file, int64_t steps) {
  // The text becomes one long row of token ids.
  const std::string text = normalize(read_file(file));
  const Tokenizer tokenizer = Tokenizer::train({text}, /*vocab_size=*/1024);
  TokenIds ids = tokenizer.encode(text);
  ids.insert(ids.begin(), kStartToken);
  const Tensor tokens = torch::tensor(ids, torch::kLong);

  // The model is in model/gpt.cpp, and the step in train/trainer.cpp.
  const ModelConfig shape{.vocab_size = tokenizer.vocab_size(),
                          .layers = 2,
                          .heads = 2,
                          .width = 64,
                          .feed_forward = 192,
                          .context = 64};
  if (std::ssize(ids) <= shape.context) throw UserError("the text is shorter than the context.");
  const auto gpt = std::make_shared<Gpt>(shape);
  const Backend backend{Kernels::fused};
  const StepSettings settings{.batch_size = 16, .optimizer = {.weight_decay = 0.5}};
  const Tensor frequencies =
      tokens.bincount({}, shape.vocab_size).to(torch::kDouble) / std::ssize(ids);
  Trainer trainer(*gpt, settings, {frequencies, spelling_features(tokenizer)}, backend);

  // A step takes random stretches of the text. Each token in them is the target of the one before.
  const Tensor stretches = tokens.unfold(0, shape.context + 1, 1);  // [all starts, T + 1]
  torch::manual_seed(1);
  for (int64_t step = 0; step < steps; ++step) {
    const Tensor starts = torch::randint(stretches.size(0), {settings.batch_size});
    const double rate = lr_scale(step, 1.0 * step / steps);
    const double loss = trainer.step(stretches.index_select(0, starts), step, rate);
    if (step % 100 == 0) std::cout << std::format("step {:4}  loss {:.3f}\n", step, loss);
  }

  // The model now continues a text, one token at a time.
  const Model model{gpt, tokenizer, steps, {backend}};
  std::cout << model.samples({"في الصباح"}, /*tokens=*/40)[0] << '\n';
}

int main(int count, char** arguments) try {
  if (count != 3) throw UsageError("give a text file and a number of steps.");
  set_up_process();
  train_and_sample(arguments[1], std::stoll(arguments[2]));
} catch (const std::exception& error) {
  std::cerr << "error: " << error.what() << '\n';
  return 1;
}
