#pragma once

#include "experiment/folder.h"
#include "tests/scratch.h"

namespace intibah {

// A copy of a run of 40 steps, as it stood after 20.
class StoppedRun : public testing::Test {
 protected:
  StoppedRun() {
    fs::copy(SOURCE_DIR "/tests/fixtures/v1", run.root(), fs::copy_options::recursive);
  }

  // Saves the same weights as the checkpoint of another step.
  void save(int64_t step) { run.save_checkpoint(model, {}, {{.step = step}}); }

  Scratch scratch;
  RunFolder run{scratch / "run"};
  Model model = Model::load(SOURCE_DIR "/tests/fixtures/v1");
  Settings settings = settings_of(read_config(SOURCE_DIR "/tests/fixtures/v1/config.toml"));
};

}  // namespace intibah
