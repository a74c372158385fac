#pragma once

#include "model/fast/machine.h"
#include "model/generate.h"
#include "model/storage.h"

// A model with its tokenizer: its folder, its samples as text, and GGUF.
namespace intibah {

// The folder that holds the weights, given a model folder, a checkpoint or a run.
fs::path model_folder(const fs::path& path);

// Of a model, or of prepared data.
Tokenizer load_tokenizer(const fs::path& path);

// Throws UsageError if a model of this size has no such head.
void check_head(HeadId id, int64_t layers, int64_t heads);

struct Model {
  std::shared_ptr<Gpt> gpt;
  Tokenizer tokenizer;
  int64_t step;
  ForwardOptions options;
  std::optional<double> diacritics_per_letter;  // In the text that it learnt, if that is recorded.

  // `ablated` names heads as LAYER.HEAD.
  static Model load(const fs::path& path,
                    const MachineSettings& machine = {.device = DeviceChoice::cpu},
                    const Strings& ablated = {});

  // Writes a model folder. Its weights come last.
  void save(const fs::path& folder, int64_t at_step, torch::ScalarType type = torch::kFloat) const;

  // How typed text is normalised. To a model that has seen hardly any diacritics, a vocalised word
  // is one that it has never met, so they are taken off.
  NormalizerSettings reading() const;
  std::string as_read(std::string_view text) const { return normalize(text, reading()); }
  // What to tell someone who typed `text`, if it has diacritics that the model may not know.
  std::optional<std::string> note_on_diacritics(std::string_view text) const;

  // <s> and then the tokens of as_read(text).
  TokenIds encode(std::string_view text) const;
  // The same, to be continued. A space belongs to the piece after it, so one at the end is taken
  // off, and the first new piece must begin with one ("token healing").
  Prompt prompt(std::string_view text) const;
  void check(HeadId head) const { check_head(head, gpt->config().layers, gpt->config().heads); }
  // Each prompt with a sample after it, which ends with a sentence after about so many tokens.
  Strings samples(const Strings& prompts, int64_t tokens) const;
};

enum class Finish : uint8_t { end, stop, length };
inline Names names_of(Finish) { return {"end", "stop", "length"}; }

struct Sample {
  std::string text;  // Without the prompt, and cut before a stop string.
  TokenIds ids;      // All that were drawn.
  Finish finish;
};

// Continues `prompt` until one of `stops`, which are normalised, appears in the new text, or a
// sentence ends after `enough_tokens`. `write` is called with the text as it comes, apart from an
// ending that may yet turn into a stop string.
Sample draw_sample(const Model& model, const Prompt& prompt, const SamplingSettings& settings,
                   const Strings& stops, const std::function<void(std::string_view)>& write);

enum class GgufType : uint8_t { f32, f16 };
inline Names names_of(GgufType) { return {"f32", "f16"}; }

// The bytes of a GGUF file for llama.cpp, with the matrices in `type`. Throws UserError for a model
// that llama.cpp would compute wrongly.
std::string gguf_file(const Model& model, GgufType type);

}  // namespace intibah
