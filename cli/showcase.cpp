#include "cli/showcase.h"

#include "inspect/trace.h"

namespace intibah {

int train_on_own_text(RunRequest request, const std::string& name, std::string_view text) {
  const fs::path run = request.run, path = run / name;
  if (!request.overwrite && fs::exists(run) && !fs::is_empty(run) &&
      !(fs::exists(path) && read_file(path) == text)) {
    throw UserError("{} holds something else. Choose another -o, or pass --overwrite.",
                    request.run);
  }
  create_folder(run);
  write_file(path, text);
  request.given["text"] = {path};
  request.resume = !request.overwrite;
  return train_run(request, std::cerr, /*json=*/false);
}

void write_inspector(const fs::path& run, const Model& model, std::string_view text, HeadId head,
                     int64_t query) {
  const TokenIds ids = model.encode(text);
  Maps maps = empty_maps(model.gpt->config(), ids, std::ssize(ids));
  maps.snapshots.push_back(take_snapshot(*model.gpt, ids, model.pass, model.step));
  write_file(run / "attention.html", maps_page(maps, model.tokenizer, head, query));
  note("\nOpen {} in a browser to see what each head looks at.", (run / "attention.html").string());
}

}  // namespace intibah
