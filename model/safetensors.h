#pragma once

#include <map>
#include <vector>

#include "base/files.h"
#include "base/names.h"

// The safetensors format: a header's length, a JSON header, and the numbers.
namespace intibah {

enum class StoredType : uint8_t { float32, bfloat16, float16 };
inline Names names_of(StoredType) { return {"F32", "BF16", "F16"}; }

struct StoredTensor {
  std::vector<int64_t> shape;
  std::string_view bytes;
  StoredType type = StoredType::float32;

  size_t number_bytes() const { return type == StoredType::float32 ? 4 : 2; }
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
