#include "data/tokens.h"

#include <bit>
#include <cstddef>
#include <cstring>

#include "base/hash.h"
#include "base/json.h"

namespace intibah {
namespace {

static_assert(sizeof(TokenHeader) == 64 && std::endian::native == std::endian::little);

std::string_view bytes_of(const TokenHeader& header) {
  return {reinterpret_cast<const char*>(&header), sizeof header};
}

uint64_t checksum_of(const TokenHeader& header) {
  return checksum(bytes_of(header).substr(0, offsetof(TokenHeader, header_checksum)));
}

uint32_t id_at(std::string_view file, uint32_t id_bytes, int64_t index) {
  const char* at = file.data() + sizeof(TokenHeader) + index * id_bytes;
  uint32_t id = 0;
  // Two calls, because a copy of constant size is a single load.
  if (id_bytes == 2) {
    std::memcpy(&id, at, 2);
  } else {
    std::memcpy(&id, at, 4);
  }
  return id;
}

}  // namespace

TokenHeader parse_token_file(std::string_view bytes, const fs::path& path) {
  const auto require = [&](bool sound, std::string_view fault) {
    if (!sound) throw UserError("{} is damaged: {}. Prepare the text again.", path.string(), fault);
  };
  TokenHeader header;
  require(bytes.size() >= sizeof header, "it is shorter than its header");
  std::memcpy(&header, bytes.data(), sizeof header);
  require(header.magic == TokenHeader{}.magic, "it is not a token file");
  check_format_version(header.version, path);
  require(header.header_checksum == checksum_of(header), "its header fails its checksum");
  require((header.id_bytes == 2 || header.id_bytes == 4) && header.text_bytes >= 0 &&
              header.vocab_size > 0 && header.vocab_size <= INT32_MAX,
          "its header is impossible");
  const int64_t payload = std::ssize(bytes) - int64_t{sizeof header};
  require(payload % header.id_bytes == 0 && payload / header.id_bytes == header.count,
          std::format("it should hold {} ids but has {} bytes of them", header.count, payload));

  uint64_t sum = 0;
  for (int64_t i = 0; i < header.count; ++i) {
    const uint32_t id = id_at(bytes, header.id_bytes, i);
    require(id < header.vocab_size, "an id lies outside the vocabulary");
    sum += mix(i, id);
  }
  require(sum == header.ids_checksum, "its ids fail their checksum");
  return header;
}

bool is_token_file(const fs::path& path) {
  return fs::is_regular_file(path) && MappedFile(path).bytes().starts_with("INTIBTOK");
}

TokenFile::TokenFile(const fs::path& path)
    : file_(path), header_(parse_token_file(file_.bytes(), path)) {}

TokenId TokenFile::operator[](int64_t index) const {
  return static_cast<TokenId>(id_at(file_.bytes(), header_.id_bytes, index));
}

TokenWriter::TokenWriter(const fs::path& path, int64_t vocab_size, uint64_t tokenizer_fingerprint)
    : file_(path),
      header_{.id_bytes = vocab_size > 65536 ? 4U : 2U,
              .vocab_size = vocab_size,
              .tokenizer_fingerprint = tokenizer_fingerprint},
      buffer_(bytes_of(header_)) {}

void TokenWriter::append(std::span<const TokenId> ids, int64_t text_bytes) {
  for (const TokenId id : ids) {
    buffer_.append(reinterpret_cast<const char*>(&id), header_.id_bytes);
    header_.ids_checksum += mix(header_.count++, id);
  }
  header_.text_bytes += text_bytes;
  if (buffer_.size() <= 1 << 20) return;
  file_.append(buffer_);
  buffer_.clear();
}

void TokenWriter::commit() {
  file_.append(buffer_);
  header_.header_checksum = checksum_of(header_);
  file_.overwrite(0, bytes_of(header_));
  file_.commit();
}

std::vector<fs::path> DataFolder::files() const {
  std::vector<fs::path> all{train(), val(), report()};
  for (const char* name : kTokenizerFiles) all.push_back(tokenizer() / name);
  return all;
}

uint64_t DataFolder::checksum() const {
  return mix(TokenFile(train()).header().header_checksum,
             TokenFile(val()).header().header_checksum);
}

void DataFolder::check_replaceable() const {
  // The token files are published first, so without one the rest is somebody else's.
  if (is_token_file(train()) || is_token_file(val())) return;
  for (const fs::path& file : files()) {
    if (!fs::exists(file)) continue;
    throw UserError("preparing would overwrite {}. Move it, or choose another folder.",
                    file.string());
  }
}

void DataFolder::remove() const {
  remove_files(tokenizer(), {kTokenizerFiles.begin(), kTokenizerFiles.end()});
  remove_files(root, {report().filename(), train().filename(), val().filename()});
}

bool is_prepared(const fs::path& folder) {
  if (kind_of(folder) != PathKind::prepared) return false;
  const DataFolder data{folder};
  // Only a prepare() that is running, or was killed, leaves a partial report.
  if (fs::exists(partial_path(data.report())) || !fs::exists(data.report()) ||
      !fs::exists(data.train()) || !fs::exists(data.val())) {
    throw UserError("the preparation of {} did not finish. Prepare the text again.",
                    folder.string());
  }
  const JsonFile report(data.report(), "Prepare the text again.");
  check_format_version(report.get<int64_t>("format_version"), data.report());
  return true;
}

}  // namespace intibah
