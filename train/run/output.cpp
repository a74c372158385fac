// Guards the files that commands write where the user says.
#include <unistd.h>

#include "base/terminal.h"
#include "train/run/folder.h"

namespace intibah {
namespace {

// Whether a file is part of a model, of prepared data or of a run.
bool is_stored_file(const fs::path& file) {
  const fs::path folder = file.parent_path();
  const RunFolder run(folder);
  const bool in_model =
      fs::exists(folder / kWeightsFile) || fs::exists(folder / kTokenizerFiles.back());
  const Strings names = checkpoint_files();
  return (in_model && std::ranges::count(names, file.filename().string()) > 0) ||
         (file == DataFolder{folder}.report() && fs::exists(DataFolder{folder}.train())) ||
         (run.owns(file) && run.is_run());
}

}  // namespace

std::optional<Settings> recorded_settings(const fs::path& path) {
  const RunFolder here(path), above(real_path(path).parent_path());
  const bool is_model_of_run = real_path(path) == above.model() && above.is_run();
  const fs::path config = is_model_of_run ? above.config() : here.config();
  try {
    if (!read_file(config).starts_with(kConfigHeading)) return std::nullopt;
    return parse_settings(read_config(config));
  } catch (const UserError&) {
    return std::nullopt;  // A model works without them.
  }
}

OutputFile::OutputFile(fs::path path, Strings inputs) : path_(std::move(path)) {
  for (const std::string& model : Strings(inputs)) {
    const PrepareSettings text = recorded_settings(model).value_or(Settings()).text;
    inputs.insert(inputs.end(), text.paths.begin(), text.paths.end());
    inputs.insert(inputs.end(), text.val_paths.begin(), text.val_paths.end());
  }
  const fs::path target = real_path(path_);
  if (is_stored_file(target) ||
      is_stored_file(real_path(fs::absolute(path_).parent_path()) / path_.filename())) {
    throw UserError("{} is part of a model or a run. Choose another -o.", target.string());
  }
  if (!fs::exists(target)) return;
  for (const std::string& input : inputs) {
    if (!fs::exists(input)) continue;
    const bool is_text_folder =
        !RunFolder(input).is_run() && !fs::exists(fs::path(input) / kWeightsFile);
    if (fs::equivalent(input, target) ||
        (is_text_folder && is_inside(target, input) && has_text_extension(target))) {
      throw UserError("{} is an input, or text that the model learnt from. Choose another -o.",
                      target.string());
    }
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
