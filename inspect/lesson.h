#pragma once

#include <string>

namespace intibah {

// The interactive lesson. It holds a model that is small enough to show whole, which is trained
// here. The page computes its own numbers, which the browser tests hold to the program's.
std::string lesson_page();

}  // namespace intibah
