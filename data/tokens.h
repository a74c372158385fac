#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "tokenizer/tokenizer.h"

// Prepared data: token files, and the folder that holds them.
namespace intibah {

// The first 64 bytes of a token file. The ids follow; everything is little-endian.
struct TokenHeader {
  uint64_t magic = 0x4B4F544249544E49;  // "INTIBTOK"
  uint32_t version = kFormatVersion;
  uint32_t id_bytes = 2;  // 2, or 4 for a vocabulary above 65,536.
  int64_t count = 0;
  int64_t text_bytes = 0;  // The UTF-8 length of the normalised documents.
  int64_t vocab_size = 0;
  uint64_t tokenizer_fingerprint = 0;
  uint64_t ids_checksum = 0;
  uint64_t header_checksum = 0;  // Of the 56 bytes above.
};

// Checks the header against the file's size, then the checksums and every id. Throws UserError.
TokenHeader parse_token_file(std::string_view bytes, const fs::path& path);

// Whether a file begins as a token file does, even if the rest is damaged.
bool is_token_file(const fs::path& path);

// A memory-mapped token file, checked when opened.
class TokenFile {
 public:
  explicit TokenFile(const fs::path& path);
  const TokenHeader& header() const { return header_; }
  int64_t size() const { return header_.count; }
  TokenId operator[](int64_t index) const;

 private:
  MappedFile file_;
  TokenHeader header_;
};

// Streams ids to a token file, which exists only after commit().
class TokenWriter {
 public:
  TokenWriter(const fs::path& path, int64_t vocab_size, uint64_t tokenizer_fingerprint);
  void append(std::span<const TokenId> ids, int64_t text_bytes);
  void commit();
  const TokenHeader& header() const { return header_; }

 private:
  AtomicFile file_;
  TokenHeader header_;
  std::string buffer_;
};

// A folder of prepared data: the one place that knows the names in it.
struct DataFolder {
  fs::path root;

  fs::path train() const { return root / kTrainTokensFile; }
  fs::path val() const { return root / kValTokensFile; }
  fs::path tokenizer() const { return root / "tokenizer"; }
  fs::path report() const { return root / kDataReportFile; }  // Written last.
  std::vector<fs::path> files() const;

  // Tells one prepared text from another.
  uint64_t checksum() const;
  // Throws UserError if preparing text here would overwrite files that no preparation wrote.
  void check_replaceable() const;
  // Removes what a preparation wrote, finished or not, and nothing else.
  void remove() const;
};

// Whether a prepare() finished in `folder`. Throws UserError if one began there and did not.
bool is_prepared(const fs::path& folder);

}  // namespace intibah
