#pragma once

#include "project/model.h"

namespace intibah {

enum class GgufType : uint8_t { f32, f16 };
inline Names names_of(GgufType) { return {"f32", "f16"}; }

// The bytes of a GGUF file for llama.cpp, with the matrices in `type`. Throws UserError for a model
// that llama.cpp would compute wrongly.
std::string gguf_file(const Model& model, GgufType type);

}  // namespace intibah
