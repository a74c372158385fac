#pragma once

#include "tokenizer/tokenizer.h"

namespace intibah {

// For each piece, the things that its spelling has in common with other pieces, numbered from 0:
// its first one to four characters, its last one to three, and its stem, which is the piece without
// a leading space, then و, then ال. So " والكتاب" has its stem in common with " كتاب", its opening
// with " والقلم", and its ending with " باب".
//
// A checkpoint holds a vector for each of these numbers, so the numbering must never change.
std::vector<std::vector<int32_t>> shared_letters(const Tokenizer& tokenizer);

}  // namespace intibah
