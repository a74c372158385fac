#pragma once

#include <functional>

#include "data/prepare.h"
#include "data/spool.h"

namespace intibah {

// Reads and normalises the input, and drops the training text that repeats earlier training text or
// any of `val_paths`, whose text is kept whole. Fills in the report's counts of all that, and warns
// of overlap and of text that seems reversed or not Arabic.
//
// What is compared is whole documents and long lines, without regard to white space, diacritics,
// tatweel, or the differences among أ إ آ ا, between ى and ي, and between ة and ه.
void clean_text(const PrepareSettings& settings, NormalizerSettings normalizer, Spool& train,
                Spool& val, PrepareReport& report, const std::function<void(double)>& progress);

}  // namespace intibah
