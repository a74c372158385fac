#pragma once

#include <string>

#include "inspect/page.h"

namespace intibah {

// The interactive lesson. It computes its own numbers, which the browser tests hold to `explain`.
inline std::string lesson_page() { return assemble_page("lesson", "{}"); }

}  // namespace intibah
