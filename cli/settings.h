#pragma once

#include "cli/options.h"
#include "data/prepare.h"
#include "model/machine.h"
#include "train/loop.h"

namespace intibah {

// Everything that decides a run. RUN/config.toml is its options, written out.
struct RunSettings {
  PrepareSettings text;
  std::string preset, tokenizer, init;
  ModelConfig model;  // Its vocabulary is the size asked for, which little text may not fill.
  TrainSettings train;
  MachineSettings machine;

  Options text_options();  // Those that `prepare` has too.
  Options options();       // All.
};

// `upper` over `lower`. Either of `steps` and `minutes` replaces both.
Given overlay(Given lower, const Given& upper);

// From weakest to strongest: the defaults, `plan`, the preset, the shape of the model that `init`
// names, and `given`. Throws UsageError for settings that cannot work together.
RunSettings resolve(const Given& given, const Given& plan = {});

// What a TOML file of settings says.
Given read_config(const fs::path& path);

// Prepares the text into `folder`, showing progress. `vocab_size` is asked if a tokenizer is
// learnt.
PrepareReport prepare_text(const RunSettings& settings, const fs::path& folder,
                           const std::function<int64_t(int64_t text_bytes)>& vocab_size);

}  // namespace intibah
