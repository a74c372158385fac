#pragma once

#include <cstdint>
#include <string>

namespace intibah {

enum class Language : uint8_t { english, arabic };

// The terminal speaks English, and a page either language.
struct Bilingual {
  std::string english, arabic;

  bool operator==(const Bilingual&) const = default;
};

// Keeps a name or a path in its own direction, inside an Arabic sentence.
inline std::string isolated(const std::string& text) { return "\u2068" + text + "\u2069"; }

}  // namespace intibah
