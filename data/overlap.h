#pragma once

#include <absl/container/flat_hash_set.h>

#include <string>
#include <string_view>

namespace intibah {

// What stands for a character when texts are compared, or 0 to ignore it. It ignores white space,
// diacritics, tatweel, and the differences among أ إ آ ا, between ى and ي, and between ة and ه.
int32_t fold(int32_t character);

// Finds the passages of the validation text in other text, however that is wrapped, punctuated or
// vocalised. A passage is twelve words or more.
class Overlap {
 public:
  void add_validation(std::string_view text);
  // Takes those passages out of `text`, and returns how many lines they were in.
  int64_t remove_from(std::string& text) const;

 private:
  absl::flat_hash_set<uint64_t> passages_;
};

}  // namespace intibah
