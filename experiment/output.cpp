#include "experiment/output.h"

#include <unistd.h>

#include "base/stored.h"
#include "base/terminal.h"

namespace intibah {

OutputFile::OutputFile(fs::path path, std::string_view command, bool overwrite)
    : path_(std::move(path)) {
  if (is_stored_file(fs::absolute(path_)) || is_stored_file(real_path(path_))) {
    throw UserError("{} is part of a model or a run. Choose another -o.",
                    real_path(path_).string());
  }
  const bool may_be_input = path_.extension() == ".csv" || path_.extension() == ".json";
  if (overwrite || !may_be_input || !fs::exists(path_) || fs::is_empty(path_)) return;
  if (command_that_wrote(path_) != command) {
    throw UserError(
        "{} exists, and `intibah {}` did not write it. Choose another -o, or replace it "
        "with --overwrite.",
        path_.string(), command);
  }
}

void OutputFile::write(std::string_view content) const {
  // The usual partial name might be a file of the user's.
  AtomicFile file(path_, path_.parent_path() / std::format(".intibah-{}.partial", getpid()));
  file.append(content);
  file.commit();
  note("Wrote {}", path_.string());
}

}  // namespace intibah
