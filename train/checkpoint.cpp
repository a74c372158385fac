#include "train/checkpoint.h"

#include <nlohmann/json.hpp>
#include <ranges>

#include "base/error.h"

namespace intibah {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Progress, step, seconds, step_seconds, best_step, best_loss,
                                   data_checksum)

namespace {

using nlohmann::json;

uint64_t file_checksum(const fs::path& path) { return checksum(MappedFile(path).bytes()); }

}  // namespace

fs::path checkpoint_path(const fs::path& run, int64_t step) {
  return run / "checkpoints" / std::format("step-{:06}", step);
}

std::vector<int64_t> checkpoint_steps(const fs::path& run) {
  std::vector<int64_t> steps;
  if (!fs::is_directory(run / "checkpoints")) return steps;
  for (const fs::path& folder : fs::directory_iterator(run / "checkpoints")) {
    const std::string name = folder.filename();
    const int64_t step = std::strtoll(name.c_str() + name.find('-') + 1, nullptr, 10);
    if (name == checkpoint_path(run, step).filename()) steps.push_back(step);
  }
  std::ranges::sort(steps);
  return steps;
}

void save_checkpoint(const fs::path& run, const SavedModel& model, const NamedTensors& optimizer,
                     const Progress& progress) {
  const fs::path folder = checkpoint_path(run, progress.step), partial = partial_path(folder);
  fs::remove_all(partial);
  try {
    save_model(partial, model);
    save_tensors(partial / "optimizer.safetensors", optimizer, progress.step);
    copy_file_into(partial, run / "config.toml");
    for (const fs::path& file : fs::directory_iterator(run / "data/tokenizer"))
      copy_file_into(partial, file);

    json state = {{"format_version", kFormatVersion}, {"progress", progress}};
    for (const fs::path& file : fs::directory_iterator(partial)) {
      state["files"][file.filename().string()] = file_checksum(file);
    }
    state["checksum"] = checksum(state.dump());
    write_file(partial / "state.json", state.dump(2) + '\n');
  } catch (const UserError&) {
    fs::remove_all(partial);  // A full disk needs the room back.
    throw;
  }
  publish_partial(folder);
}

Progress read_checkpoint(const fs::path& folder) {
  const fs::path path = folder / "state.json";
  const auto damaged = [](const fs::path& file) {
    return UserError("{} is damaged: it does not match its checksum.", file.string());
  };
  try {
    json state = json::parse(read_file(path));
    check_format_version(state.at("format_version"), path);
    const uint64_t stored = state.at("checksum");
    state.erase("checksum");
    if (stored != checksum(state.dump())) throw damaged(path);
    for (const auto& [name, sum] : state.at("files").items()) {
      if (sum != file_checksum(folder / name)) throw damaged(folder / name);
    }
    return state.at("progress");
  } catch (const json::exception&) {
    throw damaged(path);
  }
}

std::optional<Progress> latest_checkpoint(const fs::path& run) {
  std::vector<fs::path> damaged;
  for (const int64_t step : checkpoint_steps(run) | std::views::reverse) {
    std::optional<Progress> progress;
    try {
      progress = read_checkpoint(checkpoint_path(run, step));
    } catch (const FutureFormat&) {
      throw;
    } catch (const UserError& error) {
      warn("{}", error.what());
      damaged.push_back(checkpoint_path(run, step));
      continue;
    }
    for (const fs::path& folder : damaged) {
      const fs::path aside = run / "damaged" / folder.filename();
      fs::remove_all(aside);
      create_folder(run / "damaged");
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
      run.string());
}

void publish_best(const fs::path& run, const Progress& progress, int64_t kept) {
  const int64_t best = progress.best_step > 0 ? progress.best_step : progress.step;
  const fs::path folder = checkpoint_path(run, best);
  try {
    read_checkpoint(folder);
  } catch (const UserError& error) {
    return warn("{} So {} stays as it is.", error.what(), (run / "model").string());
  }
  create_folder(run / "model");
  for (const fs::path& file : fs::directory_iterator(run / "data/tokenizer"))
    copy_file_into(run / "model", file);
  // Only the weights change during a run, and one rename replaces them.
  for (const char* name : {"config.json", "model.safetensors"})
    copy_file_into(run / "model", folder / name);

  const std::vector<int64_t> steps = checkpoint_steps(run);
  for (const int64_t step : steps | std::views::reverse | std::views::drop(kept)) {
    if (step != best) remove_at_once(checkpoint_path(run, step));
  }
}

}  // namespace intibah
