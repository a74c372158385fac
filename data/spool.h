#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "data/documents.h"

namespace intibah {

// Cleaned text, waiting on disk while the tokenizer is learnt: it may not fit in memory, and
// standard input can be read only once. The file is partial_path(path), and goes with this object.
class Spool {
 public:
  explicit Spool(const fs::path& path) : path_(partial_path(path)), file_(path) {}
  void append(const Part& part);
  int64_t text_bytes() const { return text_bytes_; }
  // Hands over every part, in order, with the share of the text that came before it.
  void replay(const std::function<void(Part, double share)>& visit);

 private:
  fs::path path_;
  AtomicFile file_;
  std::string buffer_;
  int64_t text_bytes_ = 0;
};

}  // namespace intibah
