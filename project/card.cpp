#include "project/card.h"

#include "project/config.h"
#include "project/grammar.h"

namespace intibah {
namespace {

constexpr std::string_view kTransformersExample = R"(
With `transformers` 4.51.3 or later:

```python
from transformers import AutoModelForCausalLM, AutoTokenizer

tokenizer = AutoTokenizer.from_pretrained("FOLDER")
model = AutoModelForCausalLM.from_pretrained("FOLDER")
batch = tokenizer(["في الصباح", "كان يا ما كان"], padding=True, return_tensors="pt")
ids = model.generate(**batch, max_new_tokens=20)
print(tokenizer.batch_decode(ids, skip_special_tokens=True))
```
)";

std::string data_row(std::string_view name, const fs::path& tokens) {
  const TokenHeader header = TokenFile(tokens).header();
  return std::format("| {} | {} | {} |\n", name, header.text_bytes, header.count);
}

// Only those that describe the model. The others name the user's files, columns or computer.
std::string settings_rows(const Settings& settings) {
  const auto texts = settings_as_text(settings);
  std::string rows;
  const auto add = [&](const Setting& setting, const auto&... /*value*/) {
    if (setting.name == "window" && settings.model.attention != AttentionKind::window) return;
    rows += std::format("| `{}` | {} |\n", setting.name, texts.at(setting.name));
  };
  for_each_shape_setting(add, settings.model);
  for_each_step_setting(add, settings.step);
  for (const char* name : {"vocab-size", "strip-diacritics", "steps", "resized", "seed"})
    add({name});
  return rows;
}

}  // namespace

std::string model_card(const Model& model, const Settings& settings, const DataFolder& data,
                       const RunSummary& summary) {
  const bool standard = model.gpt->config().is_standard();
  const Accuracy grammar = PairsTest(read_pairs(kBuiltInPairs), model).run(model.options).overall;
  return std::format(
      R"(---
language: ar
pipeline_tag: text-generation
{}---

# A small Arabic language model

Intibah trained this model of {:.2f} million weights {}, on {:.1f} million tokens in {}.
These are the weights of step {}, which scored best. The model continues text, and does not answer
questions. It may repeat its training text, and whatever bias is in it.

## Data

| Text | UTF-8 bytes | Tokens |
|---|---|---|
{}{}
## Scores

| Measure | Score |
|---|---|
| Bits per byte of the validation text | {:.3f} |
| Loss there, in nats a token | {:.3f} |
| Accuracy on Intibah's {} model-written minimal pairs, where chance is 50% | {:.1f}% |

## Settings

| Setting | Value |
|---|---|
{}
## Use

FOLDER is the folder that holds this card.

```sh
intibah sample FOLDER --prompt "في الصباح"
```
{}
)",
      standard ? "library_name: transformers\n" : "", summary.parameters / 1e6,
      settings.init.empty() ? "from scratch" : "further from an earlier one", summary.tokens / 1e6,
      duration_text(summary.seconds), summary.best_step, data_row("Training", data.train()),
      data_row("Validation", data.val()), summary.score.bits_per_byte, summary.score.loss,
      grammar.pairs, 100 * grammar.share(), settings_rows(settings),
      standard ? kTransformersExample
               : "\nIts kind of positions or attention keeps it from loading in `transformers`.\n");
}

}  // namespace intibah
