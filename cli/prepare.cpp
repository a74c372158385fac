#include "base/json.h"
#include "cli/commands.h"
#include "experiment/folder.h"
#include "experiment/preparing.h"

namespace intibah {

int prepare_command(CommandLine& line) {
  Settings flags;
  std::string output;
  int64_t count = 0;
  bool json = false;
  line.add({"output", "The folder to write", output, "DATA"});
  line.add({"preview", "Print this many documents as they would be learnt, and write nothing",
            count, 1, INT32_MAX});
  line.add_all(all_settings(flags), {"text", "val", "preset", "seed", "threads"});
  for (const Setting& setting : all_settings(flags)) {
    if (setting.group == Group::reading || setting.group == Group::cleaning) line.add(setting);
  }
  line.add_json(json);
  line.parse();
  if (flags.text.paths.empty()) throw UsageError("name the text to prepare: files, folders or -.");
  const Settings settings = resolve_settings({}, line.given(all_settings(flags)));
  if (count > 0) {
    for (int64_t number = 0; const std::string& text : preview_text(settings, count)) {
      print(json ? json_line({{"text", text}})
                 : std::format("--- document {}, {} bytes\n{}\n", ++number, text.size(), text));
    }
    return 0;
  }
  if (output.empty()) throw UsageError("--output is required, unless you ask for a --preview.");
  // All that a preset says about text is its vocabulary, so here that must take effect.
  if (!flags.tokenizer.empty())
    check_vocab_size(settings, load_tokenizer(flags.tokenizer).vocab_size());
  check_may_hold(output, PathKind::prepared);
  const Descriptor lock = lock_folder(output);
  const PrepareReport report = prepare_text(settings, output);
  print(json ? report.json() : report.text());
  return 0;
}

}  // namespace intibah
