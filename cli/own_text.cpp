#include "cli/own_text.h"

#include "experiment/learnt.h"

namespace intibah {
namespace {

// `path`, unless another's file is there. Then it is the first free one of path-2, path-3...
fs::path free_name(const fs::path& path, const std::function<bool(const std::string&)>& is_ours) {
  fs::path name = path;
  for (int n = 2; fs::exists(name) && !is_ours(read_file(name)); ++n) {
    name.replace_filename(
        std::format("{}-{}{}", path.stem().string(), n, path.extension().string()));
  }
  return name;
}

}  // namespace

void parse_run_flags(CommandLine& line, RunRequest& request) {
  MachineSettings machine;
  line.add({"output", "The run's folder", request.folder, "RUN"});
  line.add_overwrite(request.overwrite);
  line.add_all(machine_settings(machine));
  line.parse();
  request.flags = line.given(machine_settings(machine));
}

std::string keep_text(const RunRequest& request, const std::string& name, std::string_view text) {
  const fs::path folder = request.folder;
  const fs::path path = free_name(folder / name, [&](const auto& old) { return old == text; });
  create_folder(folder);
  if (!fs::exists(path)) write_file(path, text);
  return path;
}

std::string keep_sentences(const RunRequest& request, std::string_view text) {
  const fs::path folder = request.folder;
  const auto is_same = [&](const std::string& old) { return old == text; };
  const bool is_own = fs::exists(free_name(folder / kGeneratedFile, is_same));
  if (!request.overwrite && !is_own && fs::exists(folder) && !fs::is_empty(folder)) {
    throw UserError("{} holds something else. Choose another -o, or pass --overwrite.",
                    request.folder);
  }
  return keep_text(request, kGeneratedFile, text);
}

int train_or_resume(RunRequest request) {
  request.resume = !request.overwrite;
  const RunOutcome outcome = train_run(request);
  if (outcome.summary) note("{}", outcome.summary->text(RunFolder(request.folder)));
  return outcome.exit_status;
}

void write_live_page(const fs::path& run, const Model& model, const LiveOpening& opening) {
  if (!can_run_in_page(*model.gpt))
    return note("\nA changed model has no live page. Ask `intibah why {}` instead.", run.string());
  const fs::path path = free_name(run / "attention.html", [](const std::string& old) {
    return old.find("<title>انتباه</title>") != std::string::npos;
  });
  write_file(path,
             live_page(model, opening, {learnt_words(run), /*has_generated_sentences=*/true}));
  note("\nOpen {} in a browser, type a sentence, and ask why the model chooses a word.",
       path.string());
}

}  // namespace intibah
