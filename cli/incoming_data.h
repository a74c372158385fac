#pragma once

#include <algorithm>

#include "cli/options.h"
#include "data/prepare.h"

namespace intibah {

// The token files that a run is about to take: the user's prepared data, or else text prepared in
// a folder that goes with this object.
class IncomingData {
 public:
  IncomingData(const fs::path& run, const Strings& paths)
      : run_(run),
        from_text_(std::ranges::none_of(paths, is_prepared)),
        folder_(from_text_ ? partial_path(run / "data") : fs::path(paths[0])) {
    if (from_text_) fs::remove_all(folder_);
    if (!from_text_ && paths.size() > 1) {
      throw UsageError(
          "prepared data cannot be mixed with other input. Prepare all the text together.");
    }
  }
  IncomingData(const IncomingData&) = delete;
  IncomingData& operator=(const IncomingData&) = delete;
  ~IncomingData() {
    std::error_code ignored;
    if (from_text_) fs::remove_all(folder_, ignored);
  }

  bool from_text() const { return from_text_; }
  const fs::path& folder() const { return folder_; }

  void publish() const {
    const fs::path data = run_ / "data";
    create_folder(data / "tokenizer");
    if (fs::equivalent(data, folder_)) return;
    for (const char* name : {"train.tokens", "val.tokens"}) copy_file_into(data, folder_ / name);
    Tokenizer::load(folder_ / "tokenizer").save(data / "tokenizer");
    copy_file_into(data, folder_ / "data.json");
  }

 private:
  fs::path run_;
  bool from_text_;
  fs::path folder_;
};

}  // namespace intibah
