#pragma once

#include "model/fast/machine.h"
#include "model/generate.h"
#include "model/storage.h"

// A model with its tokenizer: its folder, its samples as text, and GGUF.
namespace intibah {

// The names of the files in a model folder.
Strings model_files();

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

  // `ablated` names heads as LAYER.HEAD.
  static Model load(const fs::path& path,
                    const MachineSettings& machine = {.device = DeviceChoice::cpu},
                    const Strings& ablated = {});

  // Writes a model folder. Its weights come last.
  void save(const fs::path& folder, int64_t at_step, torch::ScalarType type = torch::kFloat) const;

  // <s> and then the normalised text's tokens.
  TokenIds encode(std::string_view text) const;
  // The same, to be continued. A space belongs to the piece after it, so one at the end is taken
  // off, and the first new piece must begin with one ("token healing").
  Prompt prompt(std::string_view text) const;
  void check(HeadId head) const { check_head(head, gpt->config().layers, gpt->config().heads); }
  // The text of `count` samples that start from nothing.
  Strings samples(int64_t count, int64_t max_tokens) const;
};

enum class Finish : uint8_t { end, stop, length };
inline Names names_of(Finish) { return {"end", "stop", "length"}; }

struct Sample {
  std::string text;  // Without the prompt, and cut before a stop string.
  TokenIds ids;      // All that were drawn.
  Finish finish;
};

// Continues `prompt` until one of `stops`, which are normalised, appears in the new text. `write`
// is called with the text as it comes, apart from an ending that may yet turn into a stop string.
Sample draw_sample(const Model& model, const Prompt& prompt, const SamplingSettings& settings,
                   const Strings& stops, const std::function<void(std::string_view)>& write);

enum class GgufType : uint8_t { f32, f16 };
inline Names names_of(GgufType) { return {"f32", "f16"}; }

// The bytes of a GGUF file for llama.cpp, with the matrices in `type`. Throws UserError for a model
// that llama.cpp would compute wrongly.
std::string gguf_file(const Model& model, GgufType type);

}  // namespace intibah
