#pragma once

#include "base/files.h"

namespace intibah {

// A file that the user named with -o.
class OutputFile {
 public:
  // A page, a figure or a GGUF file may be replaced. A table or a JSON file could be somebody's
  // input, so it is replaced only if `command` wrote it, or with `overwrite`. Nothing replaces a
  // file of a run, a model or prepared data. Throws UserError, before any work is done.
  explicit OutputFile(fs::path path, std::string_view command = "", bool overwrite = false);
  // Replaces the file at once, or the link of that name, and says so.
  void write(std::string_view content) const;

 private:
  fs::path path_;
};

}  // namespace intibah
