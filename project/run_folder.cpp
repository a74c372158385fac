// A run's folder: what is in it, and whose it is. run_checkpoints.cpp has the rest of the class.
#include "project/run_folder.h"

#include <sstream>

#include "base/json.h"
#include "project/config.h"

namespace intibah {
namespace {

// Whether Intibah wrote a file of one of the names that it uses, judged by what is in it.
bool has_our_mark(const fs::path& file) {
  static const std::map<std::string, std::string_view> marks{
      {kConfigFile, kConfigHeading},
      {"metrics.jsonl", R"(,"tokens_per_second":)"},
      {"summary.json", R"(,"best_step":)"},
      {"report.html", R"(<div id="charts">)"},
      {kModelConfigFile, R"("tokenizer_fingerprint")"},
      {kWeightsFile, R"({"__metadata__":{"checksum":)"},
      {kStateFile, R"("data_checksum")"}};
  if (!fs::is_regular_file(file)) return false;
  const MappedFile content(file);
  return content.bytes().substr(0, 1 << 16).find(marks.at(file.filename())) != std::string::npos;
}

bool is_empty_file(const fs::path& path) { return fs::is_regular_file(path) && fs::is_empty(path); }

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

}  // namespace

int64_t RunFolder::step_in_name(const fs::path& folder) {
  const std::string name = folder.filename();
  return std::strtoll(name.c_str() + name.find('-') + 1, nullptr, 10);
}

std::vector<int64_t> RunFolder::checkpoint_steps() const {
  std::vector<int64_t> steps;
  if (!fs::is_directory(checkpoints())) return steps;
  for (const fs::path& folder : fs::directory_iterator(checkpoints())) {
    const int64_t step = step_in_name(folder);
    if (folder.filename() != checkpoint(step).filename()) continue;
    // Any one will do, so that a damaged checkpoint still counts.
    for (const char* file : {kStateFile, kModelConfigFile, kWeightsFile}) {
      if (!has_our_mark(folder / file)) continue;
      steps.push_back(step);
      break;
    }
  }
  std::ranges::sort(steps);
  return steps;
}

bool RunFolder::is_run() const {
  if (!checkpoint_steps().empty()) return true;
  return has_our_mark(config()) &&
         (is_empty_file(metrics()) || has_our_mark(metrics()) ||
          has_our_mark(model() / kWeightsFile) || is_token_file(data().train()));
}

RunState RunFolder::state() const {
  if (!lock_ && FolderLock::is_held(root_)) return RunState::running;
  if (!is_run()) {
    const bool taken = fs::exists(config()) || fs::exists(report()) || fs::exists(model()) ||
                       fs::exists(checkpoints()) ||
                       (fs::exists(metrics()) && !is_empty_file(metrics()));
    return taken ? RunState::foreign : RunState::empty;
  }
  const std::vector<int64_t> saved = checkpoint_steps();
  const int64_t reached = !saved.empty() ? saved.back() : has_model() ? logged_progress().step : 0;
  try {
    const int64_t steps = read_config(config()).schedule.steps.value_or(0);
    return steps > 0 && reached >= steps ? RunState::finished : RunState::stopped;
  } catch (const UserError&) {
    return RunState::stopped;  // Resuming mends the config.
  }
}

bool RunFolder::owns(const fs::path& path) const {
  std::vector<fs::path> parts = snapshot_folders();
  parts.insert(parts.end(),
               {config(), metrics(), report(), summary(), model(), checkpoints(), data().root});
  return std::ranges::any_of(parts, [&](const fs::path& part) { return is_inside(path, part); });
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

void RunFolder::lock() {
  if (const auto outer = owner_of(root_)) {
    throw UserError("{} belongs to the run in {}. Choose another -o.", root_.string(),
                    outer->root().string());
  }
  lock_.emplace(root_);
}

void RunFolder::check_replaceable(const Strings& inputs) const {
  const bool reuses_data =
      real_path(inputs.at(0)) == real_path(data().root) && is_prepared(data().root);
  for (const std::string& input : inputs) {
    if (!owns(input) || is_inside(input, data().root)) continue;
    throw UserError("{} would be replaced by the run that needs it. Choose another -o.", input);
  }
  const bool run = is_run();
  const auto refuse = [&](const fs::path& path) {
    throw UserError(
        "{}, and training would replace {}. Move it, or choose another -o.",
        run ? "a run does not delete what it did not write" : root_.string() + " is not a run",
        path.string());
  };
  for (const fs::path& folder : {model(), checkpoints()}) {
    if (fs::is_symlink(folder) || (!run && fs::exists(folder))) refuse(folder);
  }
  for (const fs::path& file :
       {config(), metrics(), report(), model() / kModelConfigFile, model() / kWeightsFile}) {
    if (fs::exists(file) && !is_empty_file(file) && !(run && has_our_mark(file))) refuse(file);
  }
  if (reuses_data) return;
  // The user may have prepared the data here, and then trained on it.
  const bool wrote_data = run && !fs::is_symlink(data().root) &&
                          !(has_our_mark(config()) && complete(read_config(config())).text.paths ==
                                                          Strings{real_path(data().root)});
  for (const fs::path& file : data().files()) {
    if (!wrote_data && fs::exists(file)) refuse(file);
  }
  data().check_replaceable();
}

void RunFolder::start(const Settings& settings, const DataFolder& prepared) {
  for (const int64_t step : checkpoint_steps()) remove_checkpoint(step);
  remove_snapshots_after(0);
  remove_results();
  remove_files(model(), model_files());
  fs::remove(report());
  write_file(metrics(), "");  // With the config, it marks the folder as a run.
  write_config(settings);
  copy_data(prepared);
}

void RunFolder::copy_data(const DataFolder& prepared) {
  create_folder(data().tokenizer());
  if (fs::equivalent(data().root, prepared.root)) return;
  copy_file_into(data().root, prepared.train());
  copy_file_into(data().root, prepared.val());
  Tokenizer::load(prepared.tokenizer()).save(data().tokenizer());
  copy_file_into(data().root, prepared.report());
}

void RunFolder::write_config(const Settings& settings) {
  write_file(config(), config_text(settings));
}

void RunFolder::write_report(std::string_view page) {
  if (!fs::exists(report()) || has_our_mark(report())) return write_file(report(), page);
  warn("{} is not a training report, so it stays as it is.", report().string());
}

void RunFolder::write_results(std::string_view summary_json, const std::string& card_text) {
  if (!fs::exists(card()) || is_unedited_card(card()))
    write_file(card(), card_text + card_seal(card_text));
  if (!fs::exists(summary()) || has_our_mark(summary())) return write_file(summary(), summary_json);
  warn("{} is not a run's summary, so it stays as it is.", summary().string());
}

void RunFolder::remove_results() {
  if (has_our_mark(summary())) fs::remove(summary());
  if (is_unedited_card(card())) fs::remove(card());
}

void RunFolder::log(const Metrics& now) {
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
  append_to_file(metrics(), json_line(line));
}

void RunFolder::roll_back_log(int64_t step) {
  std::istringstream lines(fs::exists(metrics()) ? read_file(metrics()) : "");
  std::string kept;
  for (std::string line; std::getline(lines, line);) {
    const nlohmann::json parsed = parse_json(line);
    if (parsed.contains("step") && parsed["step"] <= step) kept += line + '\n';
  }
  write_file(metrics(), kept);
}

Progress RunFolder::logged_progress() const {
  if (!fs::exists(metrics())) return {};
  const std::string text = read_file(metrics());
  const nlohmann::json last = parse_json(text.substr(text.rfind('\n', text.size() - 2) + 1));
  for (const char* field : {"step", "seconds", "tokens", "tokens_per_second"}) {
    if (!last.contains(field) || !last[field].is_number()) return {};
  }
  return {last["step"], last["seconds"],
          last["tokens"].get<double>() / last["tokens_per_second"].get<double>()};
}

}  // namespace intibah
