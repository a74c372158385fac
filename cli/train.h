#pragma once

#include "cli/run_folder.h"

namespace intibah {

// -o, which is required unless `request` has a default, and --overwrite.
Options request_options(RunRequest& request);

// Opens the run, trains it and writes its summary to `out`. Returns the exit status.
int train_run(RunRequest request, std::ostream& out, bool json);

}  // namespace intibah
