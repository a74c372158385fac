#pragma once

#include <functional>

#include "data/prepare.h"
#include "data/spool.h"

namespace intibah {

// Reads and normalises the input, and drops the training text that repeats earlier training text or
// any of `val_paths`, whose text is kept whole. Fills in the report's counts of all that, and warns
// of overlap and of text that seems reversed or not Arabic.
//
// What is compared is whole documents and long lines, as fold() leaves them.
void clean_text(const PrepareSettings& settings, Spool& train, Spool& val, PrepareReport& report,
                const std::function<void(double)>& progress);

// The first `count` documents that clean_text() would keep, before any are set aside to validate.
std::vector<std::string> preview_text(const PrepareSettings& settings, size_t count);

}  // namespace intibah
