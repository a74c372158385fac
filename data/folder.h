#pragma once

#include "base/files.h"

namespace intibah {

// A folder of prepared data: the one place that knows the names in it.
struct DataFolder {
  fs::path root;

  fs::path train() const { return root / "train.tokens"; }
  fs::path val() const { return root / "val.tokens"; }
  fs::path tokenizer() const { return root / "tokenizer"; }
  fs::path report() const { return root / "data.json"; }  // Written last.
  // The cleaned text waits under these files' partial names while the tokenizer is learnt.
  fs::path train_spool() const { return root / "train-text"; }
  fs::path val_spool() const { return root / "val-text"; }
  std::vector<fs::path> files() const;

  // Tells one prepared text from another.
  uint64_t checksum() const;
  // Throws UserError if preparing text here would overwrite files that no preparation wrote.
  void check_replaceable() const;
  // Removes what a preparation wrote, finished or not, and nothing else.
  void remove() const;
};

// Whether a prepare() finished in `folder`. Throws UserError if one began there and did not.
bool is_prepared(const fs::path& folder);

}  // namespace intibah
