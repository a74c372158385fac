#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace intibah {

struct RunStatus {
  std::string state;  // "training", "stopped", "failed" or "finished".
  std::string error;  // Why it failed.
};

// RUN/report.html, from the text of metrics.jsonl and config.toml, and samples of the model.
std::string report_page(std::string_view metrics, std::string_view config,
                        const std::vector<std::string>& samples, const RunStatus& status);

}  // namespace intibah
