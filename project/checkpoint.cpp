#include "project/checkpoint.h"

#include "base/json.h"

namespace intibah {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Progress, step, seconds, step_seconds, best_step, best_loss,
                                   data_checksum)

namespace {

uint64_t file_checksum(const fs::path& path) { return checksum(MappedFile(path).bytes()); }

}  // namespace

Strings checkpoint_files() {
  Strings names = model_files();
  names.insert(names.end(), {kOptimizerFile, kConfigFile, kStateFile});
  return names;
}

void write_checkpoint(const fs::path& folder, const Model& model, const NamedTensors& optimizer,
                      const Progress& progress, std::string_view config) {
  save_model(folder, {model.gpt, model.tokenizer.fingerprint(), progress.step});
  model.tokenizer.save(folder, model.gpt->config().context);
  save_tensors(folder / kOptimizerFile, optimizer, progress.step);
  write_file(folder / kConfigFile, config);

  nlohmann::json state = {{"format_version", kFormatVersion}, {"progress", progress}};
  for (const std::string& name : checkpoint_files()) {
    if (name != kStateFile) state["files"][name] = file_checksum(folder / name);
  }
  state["checksum"] = checksum(state.dump());
  write_file(folder / kStateFile, state.dump(2) + '\n');
}

Progress read_checkpoint(const fs::path& folder) {
  const JsonFile state(folder / kStateFile);
  check_format_version(state.get<int64_t>("format_version"), folder / kStateFile);
  nlohmann::json summed = state.root();
  summed.erase("checksum");
  if (state.get<uint64_t>("checksum") != checksum(summed.dump())) {
    throw state.fault("it does not match its checksum");
  }
  for (const auto& [name, sum] : state.get<std::map<std::string, uint64_t>>("files")) {
    if (sum == file_checksum(folder / name)) continue;
    throw UserError("{} is damaged: it does not match its checksum.", (folder / name).string());
  }
  return state.get<Progress>("progress");
}

}  // namespace intibah
