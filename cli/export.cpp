#include "cli/commands.h"
#include "experiment/output.h"
#include "model/model.h"

namespace intibah {

int export_command(CommandLine& line) {
  std::string path, output;
  GgufType type = GgufType::f32;
  line.add_model(path);
  line.add({"output", "The file to write", output, "FILE.gguf"}, Use::required_once);
  line.add({"dtype", "The matrices' precision", type});
  line.parse();
  if (fs::path(output).extension() != ".gguf")
    throw UsageError("end the name of {} in .gguf.", output);
  const OutputFile file(output);
  file.write(gguf_file(Model::load(path), type));
  return 0;
}

}  // namespace intibah
