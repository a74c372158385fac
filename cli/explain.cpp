#include "cli/commands.h"
#include "experiment/output.h"
#include "inspect/lesson.h"

namespace intibah {

int explain_command(CommandLine& line) {
  std::string input, output;
  bool json = false;
  line.add({"input", "Your own matrices, as the fields q, k and v", input, "FILE.json"}, Use::once);
  line.add({"output", "Write the interactive lesson instead", output, "FILE.html"}, Use::once);
  line.add_json(json);
  line.parse();
  if (output.empty()) {
    const auto examples = input.empty() ? worked_examples() : std::vector{read_example(input)};
    print(json ? examples_json(examples) : examples_text(examples));
    return 0;
  }
  if (!input.empty() || json || fs::path(output).extension() != ".html") {
    throw UsageError(
        "-o writes the lesson page, to an .html file, and goes without --input and --json.");
  }
  OutputFile(output).write(lesson_page());
  return 0;
}

}  // namespace intibah
