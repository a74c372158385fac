#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

#include "data/documents.h"

namespace intibah {

// The least text that can be divided between training and validation.
inline constexpr int64_t kLeastTextBytes = 100;

// The longest start of valid `text` within `limit` bytes that ends a line, or failing that a word,
// or failing that a character.
std::string_view first_passage(std::string_view text, size_t limit);

// Sets aside about 4% of a text, and at most about 1 MB, at even intervals. A document moves whole,
// unless it is over a tenth of that amount, when passages of it do.
class Splitter {
 public:
  explicit Splitter(int64_t text_bytes);
  // Takes the parts in order. Where a document changes sides, what follows opens a new one.
  void split(const Part& part, const std::function<void(Part, bool validation)>& visit);

 private:
  double share_;
  size_t passage_bytes_;
  double owed_;  // The bytes that validation is behind its share.
  bool in_validation_ = false;
};

}  // namespace intibah
