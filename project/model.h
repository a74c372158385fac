#pragma once

#include "model/fast/machine.h"
#include "model/generate.h"
#include "model/storage.h"
#include "project/setting.h"
#include "tokenizer/tokenizer.h"

// A model with its tokenizer.
namespace intibah {

// The names of the files in a model folder, with the weights last.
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

  // <s> and then the normalised text's tokens.
  TokenIds encode(std::string_view text) const;
  void check(HeadId head) const { check_head(head, gpt->config().layers, gpt->config().heads); }
  // The text of `count` samples that start from nothing.
  Strings samples(int64_t count, int64_t max_tokens) const;
};

}  // namespace intibah
