#include "cli/commands.h"
#include "inspect/examples.h"
#include "inspect/lesson.h"

namespace intibah {

int explain_command(const CommandLine& line) {
  std::string input, output;
  bool json = false;
  line.parse({text("input", input, "FILE.json", "Your own matrices, as the fields q, k and v"),
              text("output", output, "FILE.html", "Write the interactive lesson instead"),
              json_option(json)});
  if (output.empty()) {
    const auto examples = input.empty() ? worked_examples() : std::vector{read_example(input)};
    std::cout << (json ? examples_json(examples) : examples_text(examples));
    return 0;
  }
  if (!input.empty() || json || fs::path(output).extension() != ".html") {
    throw UsageError(
        "-o writes the lesson page, to an .html file, and goes without --input and --json.");
  }
  write_file(output, lesson_page());
  note("Wrote {}", output);
  return 0;
}

}  // namespace intibah
