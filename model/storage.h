#pragma once

#include <map>

#include "base/stored.h"
#include "model/gpt.h"

// A model as config.json and model.safetensors, the way that transformers stores one.
namespace intibah {

inline constexpr const char* kInputEmbeddings = "model.embed_tokens.weight";
inline constexpr const char* kOutputEmbeddings = "lm_head.weight";

using NamedTensors = std::map<std::string, Tensor>;

// They are stored as `type`, but for any that are float16 already.
void save_tensors(const fs::path& path, const NamedTensors& tensors, int64_t step,
                  torch::ScalarType type = torch::kFloat);
// Fills `tensors` from a file that holds exactly these names and shapes, once `migrate` has seen
// them. Returns its step.
int64_t load_tensors(const fs::path& path, const NamedTensors& tensors,
                     const std::function<void(NamedTensors&)>& migrate = nullptr);

// The parameters, by their names in model.safetensors.
NamedTensors named_weights(const Gpt& model);

struct StoredConfig {
  ModelConfig shape;
  uint64_t tokenizer_fingerprint;
  std::optional<double> diacritics_per_letter;  // In the text that it learnt, if that is recorded.
  std::optional<Signature> signature;           // Of its formulas, unless they are the stock ones.
};

// Throws UserError, naming the field, if the file describes a model that Intibah would not compute.
StoredConfig read_model_config(const fs::path& folder);
// Throws UserError if this build's formulas are not those that the model was trained with.
Arithmetic checked_arithmetic(const fs::path& folder, const StoredConfig& stored);

struct SavedModel {
  std::shared_ptr<Gpt> gpt;
  uint64_t tokenizer_fingerprint = 0;
  int64_t step = 0;
  std::optional<double> diacritics_per_letter;
};

void save_model(const fs::path& folder, const SavedModel& model,
                torch::ScalarType type = torch::kFloat);
SavedModel load_model(const fs::path& folder);

}  // namespace intibah
