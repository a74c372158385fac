#include "cli/commands.h"
#include "cli/model.h"
#include "cli/settings.h"

namespace intibah {

int prepare_command(const CommandLine& line) {
  RunSettings typed;
  std::string output;
  bool json = false;
  const Given given =
      line.parse(typed.text_options() +
                 Options{text("output", output, "DATA", "The folder to write").required(),
                         machine_options(typed.machine).front(), json_option(json)});
  if (!given.contains("text")) throw UsageError("name the text to prepare: files, folders or -.");
  const RunSettings settings = resolve(given);
  const FolderLock lock(output);
  const PrepareReport report =
      prepare_text(settings, output, [&](int64_t) { return settings.model.vocab_size; });
  std::cout << (json ? report.json() + '\n' : report.text());
  return 0;
}

}  // namespace intibah
