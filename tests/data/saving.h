#pragma once

#include <arrow/util/compression.h>
#include <lzma.h>
#include <unicode/unistr.h>

// The ways in which people save the same text.
namespace intibah {

inline std::string encoded(const std::string& text, const char* encoding) {
  std::string bytes(4 * text.size(), '\0');
  const auto wide = icu::UnicodeString::fromUTF8(text);
  bytes.resize(wide.extract(0, wide.length(), bytes.data(), bytes.size(), encoding));
  return bytes;
}

inline std::string compressed(const std::string& text, const std::string& extension) {
  std::vector<uint8_t> bytes(2 * text.size() + 1000);
  const auto* input = reinterpret_cast<const uint8_t*>(text.data());
  if (size_t size = 0; extension == ".xz") {
    if (lzma_easy_buffer_encode(0, LZMA_CHECK_CRC64, nullptr, input, text.size(), bytes.data(),
                                &size, bytes.size()) != LZMA_OK)
      throw std::runtime_error("cannot compress");
    return {bytes.begin(), bytes.begin() + size};
  }
  using arrow::Compression;
  const auto type = extension == ".gz"    ? Compression::GZIP
                    : extension == ".zst" ? Compression::ZSTD
                                          : Compression::BZ2;
  const auto stream = arrow::util::Codec::Create(type).ValueOrDie()->MakeCompressor().ValueOrDie();
  int64_t size = stream->Compress(std::ssize(text), input, std::ssize(bytes), bytes.data())
                     .ValueOrDie()
                     .bytes_written;
  size += stream->End(std::ssize(bytes) - size, bytes.data() + size).ValueOrDie().bytes_written;
  return {bytes.begin(), bytes.begin() + size};
}

}  // namespace intibah
