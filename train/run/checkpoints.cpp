// The part of RunFolder that keeps RUN/checkpoints.
#include <ranges>

#include "base/json.h"
#include "base/terminal.h"
#include "train/run/folder.h"

namespace intibah {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Progress, step, seconds, step_seconds)

Strings checkpoint_files() {
  Strings names = model_files();
  // The state file is first, so a checkpoint that is half removed does not count as one.
  names.insert(names.begin(), {kStateFile, kOptimizerFile, kConfigFile});
  return names;
}

Checkpoint read_checkpoint(const fs::path& folder) {
  const JsonFile state(folder / kStateFile);
  check_format_version(state.get<int64_t>("format_version"), folder / kStateFile);
  nlohmann::json summed = state.root();
  summed.erase("checksum");
  if (state.get<uint64_t>("checksum") != checksum(summed.dump())) {
    throw state.fault("it does not match its checksum");
  }
  for (const auto& [name, sum] : state.get<std::map<std::string, uint64_t>>("files")) {
    if (sum == checksum(MappedFile(folder / name).bytes())) continue;
    throw UserError("{} is damaged: it does not match its checksum.", (folder / name).string());
  }
  return {state.get<Progress>("progress"), state.get<uint64_t>("progress.data_checksum")};
}

void RunFolder::save_checkpoint(const Model& model, const NamedTensors& optimizer,
                                const Checkpoint& state) {
  // A folder of this name that holds the user's notes is filled where it is.
  const fs::path target = checkpoint(state.progress.step),
                 folder = fs::exists(target) ? target : partial_path(target);
  try {
    model.save(folder, state.progress.step);
    save_tensors(folder / kOptimizerFile, optimizer, state.progress.step);
    copy_file_into(folder, config());
    nlohmann::json json = {{"format_version", kFormatVersion}, {"progress", state.progress}};
    json["progress"]["data_checksum"] = state.data_checksum;
    for (const std::string& name : checkpoint_files()) {
      if (name != kStateFile) json["files"][name] = checksum(MappedFile(folder / name).bytes());
    }
    json["checksum"] = checksum(json.dump());
    write_file(folder / kStateFile, json.dump(2) + '\n');
  } catch (const UserError&) {
    remove_files(folder, checkpoint_files());  // A full disk needs the room back.
    throw;
  }
  if (folder != target) publish_partial(target);
}

std::set<int64_t> RunFolder::steps_in(const fs::path& parent) {
  std::set<int64_t> steps;
  if (!fs::is_directory(parent)) return steps;
  for (const fs::path& folder : fs::directory_iterator(parent)) {
    const std::string name = folder.filename();
    if (name.starts_with("step-")) steps.insert(std::strtoll(&name[5], nullptr, 10));
  }
  return steps;
}

std::vector<int64_t> RunFolder::checkpoint_steps() const {
  std::vector<int64_t> steps;
  for (const int64_t step : steps_in(checkpoints())) {
    if (fs::exists(checkpoint(step) / kStateFile)) steps.push_back(step);
  }
  return steps;
}

std::optional<Checkpoint> RunFolder::latest_checkpoint() {
  std::vector<fs::path> damaged;
  for (const int64_t step : checkpoint_steps() | std::views::reverse) {
    std::optional<Checkpoint> found;
    try {
      found = read_checkpoint(checkpoint(step));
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
    return found;
  }
  if (damaged.empty()) return std::nullopt;
  throw UserError(
      "cannot resume {}: every checkpoint is damaged. Restore one from a copy, or start "
      "again with --overwrite.",
      root_.string());
}

void RunFolder::prune_checkpoints(int64_t kept) {
  for (const int64_t step : steps_in(checkpoints()))
    remove_files(partial_path(checkpoint(step)), checkpoint_files());
  for (const int64_t step : checkpoint_steps() | std::views::reverse | std::views::drop(kept)) {
    // A link leads to one that the user has moved elsewhere, to keep.
    if (fs::is_symlink(checkpoint(step))) fs::remove(checkpoint(step));
    remove_files(checkpoint(step), checkpoint_files());
  }
}

}  // namespace intibah
