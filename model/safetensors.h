#pragma once

#include <map>
#include <vector>

#include "base/files.h"

// The safetensors format, for float32: a header's length, a JSON header, and the numbers.
namespace intibah {

struct StoredTensor {
  std::vector<int64_t> shape;
  std::string_view bytes;
};

struct Safetensors {
  std::map<std::string, StoredTensor> tensors;
  int64_t step = 0;  // Of training.
};

// The result points into `bytes`. Throws UserError unless the tensors fill the file exactly and
// match its checksum, which only a file saved by another tool may lack.
Safetensors parse_safetensors(std::string_view bytes, const fs::path& path);

void write_safetensors(const fs::path& path, const Safetensors& content);

}  // namespace intibah
