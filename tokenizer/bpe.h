#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace intibah {

struct CountedWord {
  std::string_view text;
  int64_t count;
};

// Byte-pair encoding (Sennrich et al., 2016): starting from characters, it joins the commonest pair
// of neighbours again and again. Returns at most `most` pieces, unless the alphabet alone has more:
// the joined ones in order, and then the alphabet.
//
// The rules are sentencepiece's. That searches a share of all pairs for each piece, which is slow
// for a large vocabulary, where this keeps them in a heap.
std::vector<std::string> learn_pieces(const std::vector<CountedWord>& words, int64_t most);

}  // namespace intibah
