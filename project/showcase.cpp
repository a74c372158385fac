#include "project/showcase.h"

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

int train_on_own_text(RunRequest request, const std::string& name, std::string_view text) {
  const fs::path folder = request.folder;
  const fs::path path =
      free_name(folder / (name + ".txt"), [&](const auto& old) { return old == text; });
  if (!request.overwrite && fs::exists(folder) && !fs::is_empty(folder) && !fs::exists(path)) {
    throw UserError("{} holds something else. Choose another -o, or pass --overwrite.",
                    request.folder);
  }
  create_folder(folder);
  if (!fs::exists(path)) write_file(path, text);
  request.flags.text.paths = {path};
  request.resume = !request.overwrite;
  const RunOutcome outcome = train_run(request);
  if (outcome.summary) note("{}", outcome.summary->text(RunFolder(folder)));
  return outcome.exit_status;
}

void write_inspector(const fs::path& run, const Model& model, std::string_view text,
                     const MapsView& view) {
  const fs::path path = free_name(run / "attention.html", [](const std::string& old) {
    return old.find("<title>انتباه</title>") != std::string::npos;
  });
  write_file(path, live_page(*model.gpt, model.tokenizer, text, view, {}));
  note("\nOpen {} in a browser, type a sentence, and see what each head looks at.", path.string());
}

}  // namespace intibah
