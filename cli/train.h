#pragma once

#include "cli/model.h"
#include "cli/run_folder.h"

namespace intibah {

Options request_options(RunRequest& request);

// For the commands that bring their own text, which becomes RUN/name. A run that is there already
// goes on, or is left as it is. Returns the exit status.
int train_on_own_text(RunRequest request, const std::string& name, std::string_view text);

// RUN/attention.html, opening on `head` and `query`.
void write_inspector(const fs::path& run, const Model& model, std::string_view text, HeadId head, int64_t query);

}  // namespace intibah
