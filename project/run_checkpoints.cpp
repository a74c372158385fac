// The part of RunFolder that keeps RUN/checkpoints, RUN/snapshots and RUN/model.
#include <ranges>

#include "model/safetensors.h"
#include "project/run_folder.h"

namespace intibah {
namespace {

// It tells a snapshot from a model that the user has copied to a folder of the same name.
constexpr const char* kSnapshotMark = "snapshot.txt";

// Moves what the user has put in one folder to another, and replaces nothing there.
void move_contents(const fs::path& from, const fs::path& to) {
  if (!fs::exists(from)) return;
  create_folder(to);
  for (const fs::path& entry : std::set<fs::path>(fs::directory_iterator(from), {})) {
    if (fs::exists(to / entry.filename())) {
      throw UserError("{} is in the way of a checkpoint. Move it, and resume.", entry.string());
    }
    fs::rename(entry, to / entry.filename());
  }
  fs::remove(from);
}

// Removes a checkpoint that is under its partial name. The user's files go back to the real one.
void discard_partial(const fs::path& folder) {
  remove_files(partial_path(folder), checkpoint_files());
  move_contents(partial_path(folder), folder);
}

// The step of the weights in a model folder, or 0 if they are missing or damaged.
int64_t step_of_weights(const fs::path& folder) {
  const fs::path path = folder / kWeightsFile;
  int64_t step = 0;
  try {
    step = parse_safetensors(MappedFile(path).bytes(), path).step;
  } catch (const UserError&) {
    return 0;
  }
  if (step > 0) return step;
  throw UserError("another program saved {}, and the run would replace it. Move it, and resume.",
                  path.string());
}

}  // namespace

void RunFolder::sweep() {
  staging().remove();
  if (!is_run() || !fs::is_directory(checkpoints())) return;
  for (fs::path entry : std::set<fs::path>(fs::directory_iterator(checkpoints()), {})) {
    const bool partial =
        entry.extension() == ".partial" && entry.stem().string().starts_with("step-");
    if (partial && fs::is_directory(fs::symlink_status(entry)))
      discard_partial(entry.replace_extension());
  }
}

void RunFolder::save_checkpoint(const Model& model, const NamedTensors& optimizer,
                                const Progress& progress) {
  const fs::path folder = checkpoint(progress.step);
  try {
    write_checkpoint(partial_path(folder), model, optimizer, progress, read_file(config()));
    move_contents(folder, partial_path(folder));
  } catch (const UserError&) {
    discard_partial(folder);  // A full disk needs the room back.
    throw;
  }
  publish_partial(folder);
}

void RunFolder::remove_checkpoint(int64_t step) {
  const fs::path folder = checkpoint(step);
  if (fs::is_symlink(folder)) {  // The user has moved it elsewhere, to keep.
    fs::remove(folder);
    return;
  }
  fs::rename(folder, partial_path(folder));  // So that a kill cannot leave half of it by its name.
  discard_partial(folder);
}

std::optional<Progress> RunFolder::latest_checkpoint() {
  std::vector<fs::path> damaged;
  for (const int64_t step : checkpoint_steps() | std::views::reverse) {
    std::optional<Progress> progress;
    try {
      progress = read_checkpoint(checkpoint(step));
    } catch (const FutureFormat&) {
      throw;
    } catch (const UserError& error) {
      warn("{}", error.what());
      damaged.push_back(checkpoint(step));
      continue;
    }
    for (const fs::path& folder : damaged) {
      fs::path aside = root_ / "damaged" / folder.filename();
      while (fs::exists(aside)) aside += "-again";
      create_folder(aside.parent_path());
      fs::rename(folder, aside);
      warn("falling back to the checkpoint of step {}. The damaged one is now {}.", step,
           aside.string());
    }
    return progress;
  }
  if (damaged.empty()) return std::nullopt;
  throw UserError(
      "cannot resume {}: every checkpoint is damaged. Restore one from a copy, or start "
      "again with --overwrite.",
      root_.string());
}

void RunFolder::keep_best(const Progress& progress, int64_t kept) {
  const int64_t best = progress.best_step > 0 ? progress.best_step : progress.step;
  // The model never goes back: it may be all that is left of a later checkpoint.
  if (step_of_weights(model()) < best) publish_model(best);
  for (const int64_t step : checkpoint_steps() | std::views::reverse | std::views::drop(kept)) {
    if (step != best) remove_checkpoint(step);
  }
}

void RunFolder::publish_model(int64_t step) {
  try {
    read_checkpoint(checkpoint(step));
  } catch (const UserError& error) {
    return warn("{} So {} stays as it is.", error.what(), model().string());
  }
  create_folder(model());
  // Only the weights change during a run. They come last, and one rename replaces them.
  for (const std::string& name : model_files()) copy_file_into(model(), checkpoint(step) / name);
}

std::vector<fs::path> RunFolder::snapshot_folders() const {
  std::vector<fs::path> folders;
  if (!fs::is_directory(snapshots())) return folders;
  for (const fs::path& folder : fs::directory_iterator(snapshots())) {
    const bool named = folder.filename() == snapshot(step_in_name(folder)).filename();
    if (named && !fs::is_symlink(folder) && fs::exists(folder / kSnapshotMark))
      folders.push_back(folder);
  }
  return folders;
}

void RunFolder::save_snapshot(const Model& model, int64_t step) {
  const fs::path folder = snapshot(step);
  const auto names = model_files();
  const bool taken =
      std::ranges::any_of(names, [&](const auto& name) { return fs::exists(folder / name); });
  try {
    if (taken) throw UserError("{} holds a model already.", folder.string());
    create_folder(folder);
    write_file(folder / kSnapshotMark, "An early model of this run, for `intibah attention`.\n");
    for (const char* name : kTokenizerFiles) copy_file_into(folder, data().tokenizer() / name);
    save_model(folder, {model.gpt, model.tokenizer.fingerprint(), step});
  } catch (const UserError& error) {
    if (!taken) remove_snapshots_after(step - 1);  // A full disk needs the room back.
    warn("{} So step {} has no snapshot.", error.what(), step);
  }
}

void RunFolder::remove_snapshots_after(int64_t step) {
  Strings names = model_files();
  names.push_back(kSnapshotMark);
  for (const fs::path& folder : snapshot_folders()) {
    if (step_in_name(folder) > step) remove_files(folder, names);
  }
}

}  // namespace intibah
