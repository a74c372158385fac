#include "experiment/folder.h"

#include <fstream>
#include <ranges>

#include "base/json.h"
#include "base/terminal.h"

namespace intibah {
namespace {

// The last line of a card. It no longer fits once the text above it has been edited.
std::string card_seal(std::string_view text) {
  return std::format("<!-- Intibah replaces this card unless you edit it. {:016x} -->\n",
                     checksum(text));
}

bool is_unedited_card(const fs::path& file) {
  if (!fs::is_regular_file(file)) return false;
  const std::string text = read_file(file);
  return text.ends_with(card_seal(text.substr(0, text.rfind("<!--"))));
}

std::string metrics_line(const Metrics& now) {
  nlohmann::ordered_json line = {{"step", now.step},
                                 {"tokens", now.tokens},
                                 {"epoch", now.epoch},
                                 {"seconds", now.seconds},
                                 {"loss", now.loss},
                                 {"learning_rate", now.learning_rate},
                                 {"tokens_per_second", now.tokens_per_second}};
  if (now.validation) {
    line["val_loss"] = now.validation->loss;
    line["val_bits_per_byte"] = now.validation->bits_per_byte;
  }
  if (now.initial_bits_per_byte) line["initial_bits_per_byte"] = *now.initial_bits_per_byte;
  return json_line(line);
}

}  // namespace

void check_may_hold(const fs::path& folder, PathKind kind) {
  if (const auto outer = RunFolder::owner_of(folder)) {
    throw UserError("{} belongs to the run in {}. Choose another -o.", folder.string(),
                    outer->root().string());
  }
  const PathKind present = kind_of(folder);
  if (present == kind || present == PathKind::text) return;
  throw UserError("{} holds {}. Choose another -o.", folder.string(),
                  present == PathKind::run     ? "a run"
                  : present == PathKind::model ? "a model"
                                               : "prepared data");
}

bool RunFolder::owns(const fs::path& path) const {
  return is_inside(path, data().root) ||
         std::ranges::any_of(parts(), [&](const fs::path& part) { return is_inside(path, part); });
}

std::optional<RunFolder> RunFolder::owner_of(const fs::path& path) {
  for (fs::path above = real_path(path); above.has_relative_path();) {
    above = above.parent_path();
    if (RunFolder run(above); run.owns(path) && run.is_run()) return run;
  }
  return std::nullopt;
}

std::optional<RunFolder> RunFolder::with_data_of(const fs::path& model) {
  auto run = owner_of(model_folder(model));
  if (run && fs::exists(run->data().report())) return run;
  return std::nullopt;
}

std::vector<Metrics> RunFolder::read_metrics() const {
  std::vector<Metrics> all;
  std::ifstream file(metrics());
  for (std::string text; std::getline(file, text);) {
    try {
      const nlohmann::json line = parse_json(text);
      Metrics now{line.at("step"),
                  line.at("tokens"),
                  line.at("epoch"),
                  line.at("seconds"),
                  line.at("loss"),
                  line.at("learning_rate"),
                  line.at("tokens_per_second")};
      if (line.contains("val_loss"))
        now.validation = {line.at("val_loss"), line.at("val_bits_per_byte")};
      if (line.contains("initial_bits_per_byte"))
        now.initial_bits_per_byte = line.at("initial_bits_per_byte").get<double>();
      all.push_back(now);
    } catch (const nlohmann::json::exception&) {
      continue;
    }
  }
  return all;
}

std::optional<Model> RunFolder::load_best(const MachineSettings& machine) const try {
  if (!has_model()) return std::nullopt;
  Model best = Model::load(model(), machine);
  if (best.step == 0) throw UserError("Another program saved it.");
  return best;
} catch (const UserError& error) {
  throw UserError("the run would replace {}, so move that away and resume. {}", model().string(),
                  error.what());
}

void RunFolder::lock() {
  check_may_hold(root_, PathKind::run);
  lock_.emplace(lock_folder(root_));
}

void RunFolder::check_replaceable(const Strings& inputs) const {
  for (const std::string& input : inputs) {
    if (!owns(input) || is_inside(input, data().root)) continue;
    throw UserError("{} would be replaced by the run that needs it. Choose another -o.", input);
  }
  std::vector<fs::path> replaced = parts();
  if (real_path(inputs.at(0)) != real_path(data().root) || !is_prepared(data().root)) {
    std::ranges::copy(data().files(), std::back_inserter(replaced));
    if (fs::is_symlink(data().root)) replaced.push_back(data().root);
  }
  const bool run = is_run();
  for (const fs::path& path : replaced) {
    // A link leads to files that the run did not write.
    if (!fs::is_symlink(path) && (run || !fs::exists(path) || fs::is_empty(path))) continue;
    throw UserError(
        "{}, and training would replace {}. Move it, or choose another -o.",
        run ? "a run does not delete what it did not write" : root_.string() + " is not a run",
        path.string());
  }
}

void RunFolder::start(const Settings& settings, const DataFolder& prepared) {
  remove_files(model(), model_files());
  prune_checkpoints(0);
  fs::remove(report());
  roll_back(0);
  if (fs::exists(card())) {
    fs::path aside = root_ / "replaced-README.md";
    while (fs::exists(aside)) aside.replace_filename("replaced-" + aside.filename().string());
    fs::rename(card(), aside);
    note("The card that you edited describes the old model, so it is now {}.", aside.string());
  }
  write_file(config(), config_text(settings));
  copy_data(prepared);
}

void RunFolder::copy_data(const DataFolder& prepared) {
  create_folder(data().tokenizer());
  if (fs::equivalent(data().root, prepared.root)) return;
  copy_file_into(data().root, prepared.train());
  copy_file_into(data().root, prepared.val());
  for (const char* name : kTokenizerFiles)
    copy_file_into(data().tokenizer(), prepared.tokenizer() / name);
  copy_file_into(data().root, prepared.report());
}

void RunFolder::roll_back(int64_t step) {
  fs::remove(summary());
  if (is_unedited_card(card())) fs::remove(card());
  for (const int64_t later : steps_in(snapshots())) {
    if (later > step) remove_files(snapshot(later), model_files());
  }
  std::string kept;
  for (const Metrics& one : read_metrics()) {
    if (one.step <= step) kept += metrics_line(one);
  }
  write_file(metrics(), kept);
}

void RunFolder::log(const Metrics& now) { append_to_file(metrics(), metrics_line(now)); }

void RunFolder::write_results(std::string_view summary_json, const std::string& card_text) {
  if (!fs::exists(card()) || is_unedited_card(card()))
    write_file(card(), card_text + card_seal(card_text));
  write_file(summary(), summary_json);
}

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Progress, step, seconds, step_seconds)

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
      "cannot resume {0}: every checkpoint is damaged. Restore one from a copy, or start a new run "
      "from its model with --init {0}.",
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
