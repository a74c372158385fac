// The binary parsers must accept any bytes or throw UserError, and never read out of bounds.
#include "base/hash.h"
#include "data/tokens.h"
#include "model/safetensors.h"

namespace intibah {
namespace {

// No fuzzer finds a checksum, and the checks behind it need testing too.
std::string with_checksums(std::string bytes) {
  TokenHeader header;
  if (bytes.size() < sizeof(header)) return bytes;
  std::memcpy(&header, bytes.data(), sizeof(header));
  const size_t width = header.id_bytes == 2 ? 2 : 4;
  header.ids_checksum = 0;
  for (size_t i = 0; sizeof(header) + (i + 1) * width <= bytes.size(); ++i) {
    uint32_t id = 0;
    std::memcpy(&id, &bytes[sizeof(header) + i * width], width);
    header.ids_checksum += mix(i, id);
  }
  header.header_checksum = checksum({reinterpret_cast<const char*>(&header), sizeof(header) - 8});
  return bytes.replace(0, sizeof(header), reinterpret_cast<const char*>(&header), sizeof(header));
}

template <typename Parse>
bool accepts(const Parse& parse) try {
  if (!parse()) std::abort();
  return true;
} catch (const UserError&) {
  return false;
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  const std::string_view bytes(data, size);
  accepts([&] {
    return std::ranges::all_of(parse_safetensors(bytes, "fuzz").tensors, [&](const auto& named) {
      size_t needed = named.second.number_bytes();
      for (const int64_t side : named.second.shape) needed *= side;
      return needed == named.second.bytes.size() && named.second.bytes.end() <= bytes.end();
    });
  });
  for (const std::string& file : {std::string(bytes), with_checksums(std::string(bytes))}) {
    accepts([&] {
      const TokenHeader header = parse_token_file(file, "fuzz");
      return sizeof(header) + header.count * header.id_bytes == size;
    });
  }
  return 0;
}

}  // namespace intibah
