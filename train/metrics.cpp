#include "train/metrics.h"

#include <nlohmann/json.hpp>
#include <sstream>

namespace intibah {

using Json = nlohmann::ordered_json;

void append_metrics(const fs::path& run, const Metrics& metrics) {
  Json line = {{"step", metrics.step},
               {"tokens", metrics.tokens},
               {"epoch", metrics.epoch},
               {"seconds", metrics.seconds},
               {"loss", metrics.loss},
               {"learning_rate", metrics.learning_rate},
               {"tokens_per_second", metrics.tokens_per_second}};
  if (metrics.validation) {
    line["val_loss"] = metrics.validation->loss;
    line["val_bits_per_byte"] = metrics.validation->bits_per_byte;
  }
  append_to_file(run / "metrics.jsonl", line.dump() + '\n');
}

void roll_back_metrics(const fs::path& run, int64_t step) {
  const fs::path path = run / "metrics.jsonl";
  std::istringstream lines(fs::exists(path) ? read_file(path) : "");
  std::string kept;
  for (std::string line; std::getline(lines, line);) {
    const Json parsed = Json::parse(line, nullptr, /*allow_exceptions=*/false);
    if (parsed.contains("step") && parsed["step"] <= step) kept += line + '\n';
  }
  write_file(path, kept);
}

}  // namespace intibah
