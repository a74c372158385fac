#pragma once

#include "project/settings.h"

namespace intibah {

// The settings that a run, a checkpoint or a run's model was trained with, if they are beside it.
std::optional<Settings> recorded_settings(const fs::path& path);

// A file that the user named with -o.
class OutputFile {
 public:
  // Throws UserError, before any work is done, if `path` leads to a file of any model or run, to
  // one of `inputs`, or to the text that a model among them was trained on.
  OutputFile(fs::path path, Strings inputs);
  // Replaces the file at once, or the link of that name, and says so.
  void write(std::string_view content) const;

 private:
  fs::path path_;
};

}  // namespace intibah
