#include "data/lines.h"

#include <absl/strings/ascii.h>
#include <arrow/buffer.h>
#include <arrow/io/compressed.h>
#include <arrow/io/file.h>
#include <arrow/io/stdio.h>
#include <arrow/util/compression.h>
#include <unicode/uchar.h>
#include <unicode/ucnv.h>

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/terminal.h"
#include "tokenizer/utf8.h"

namespace intibah {
namespace {

constexpr int64_t kBlockBytes = 1 << 16;

std::string extension(const fs::path& path) {
  return absl::AsciiStrToLower(path.extension().string());
}

// Null for a file that is not compressed.
arrow::util::Codec* codec_of(const fs::path& path) {
  using arrow::util::Codec;
  static const auto gzip = Codec::Create(arrow::Compression::GZIP).ValueOrDie();
  static const auto zstd = Codec::Create(arrow::Compression::ZSTD).ValueOrDie();
  static const auto bzip2 = Codec::Create(arrow::Compression::BZ2).ValueOrDie();
  const std::string ending = extension(path);
  if (ending == ".gz") return gzip.get();
  if (ending == ".zst") return zstd.get();
  return ending == ".bz2" ? bzip2.get() : nullptr;
}

template <typename T>
T unwrap(arrow::Result<T> result, const std::string& name) {
  if (result.ok()) return *std::move(result);
  throw UserError("cannot read {}: {}. Check that it is complete and is what its name says.", name,
                  result.status().message());
}

std::shared_ptr<UConverter> open_converter(const std::string& encoding) {
  UErrorCode status = U_ZERO_ERROR;
  std::shared_ptr<UConverter> converter(ucnv_open(encoding.c_str(), &status), ucnv_close);
  ucnv_setToUCallBack(converter.get(), UCNV_TO_U_CALLBACK_STOP, nullptr, nullptr, nullptr, &status);
  if (U_FAILURE(status)) {
    throw UsageError("unknown encoding \"{}\". Try utf-8, windows-1256, iso-8859-6 or utf-16le.",
                     encoding);
  }
  return converter;
}

bool ends_line(char byte) { return byte == '\n' || byte == '\r'; }

}  // namespace

LineReader::LineReader(const fs::path& path, std::string encoding)
    : name_(path == "-" ? "standard input" : path.string()),
      encoding_(std::move(encoding)),
      from_(open_converter(encoding_)),
      to_(open_converter("utf-8")) {
  if (path == "-") {
    file_ = std::make_shared<arrow::io::StdinStream>();
  } else {
    file_ = unwrap(arrow::io::ReadableFile::Open(name_), name_);
  }
  decompressed_ = file_;
  if (auto* codec = codec_of(path)) {
    decompressed_ = unwrap(arrow::io::CompressedInputStream::Make(codec, file_), name_);
  }
}

int64_t LineReader::bytes_read() const { return file_->Tell().ValueOr(0); }

std::optional<std::string_view> LineReader::peek() {
  for (size_t length = 0;; read_block()) {
    const auto rest = std::string_view(text_).substr(start_);
    length = std::find_if(rest.begin() + length, rest.end(), ends_line) - rest.begin();
    if (length > kLongestLine) {
      throw UserError("{}, line {}: over the limit of {} MiB for a line. Break it into lines.",
                      name_, number_ + 1, kLongestLine >> 20);
    }
    if (ended_ && rest.empty()) return std::nullopt;
    // One byte more than the line's ending, to tell CR from CRLF.
    if (ended_ || length + 1 < rest.size()) return rest.substr(0, length);
  }
}

std::optional<std::string_view> LineReader::next() {
  const auto line = peek();
  if (!line) return line;
  start_ += line->size();
  if (text_[start_] == '\r') ++start_;
  if (text_[start_] == '\n') ++start_;
  ++number_;
  return line;
}

void LineReader::read_block() {
  const auto buffer = unwrap(decompressed_->Read(kBlockBytes), name_);
  std::string_view block(*buffer);
  ended_ = block.empty();
  text_.erase(0, std::exchange(start_, 0));
  if (bytes_decoded_ == 0 && !ended_) choose_encoding(block);
  decode(block);
}

void LineReader::choose_encoding(std::string_view& first_block) {
  UErrorCode status = U_ZERO_ERROR;
  int32_t mark_bytes = 0;
  const auto size = static_cast<int32_t>(first_block.size());
  const char* bytes = first_block.data();
  if (const char* marked = ucnv_detectUnicodeSignature(bytes, size, &mark_bytes, &status)) {
    from_ = open_converter(encoding_ = marked);
    first_block.remove_prefix(mark_bytes);
    bytes_decoded_ = mark_bytes;
  }
  // Both of these mistakes can decode without an error, into nonsense.
  const size_t zero = first_block.substr(0, 1024).find('\0');
  if (ucnv_getMinCharSize(from_.get()) == 1 && zero != std::string_view::npos) {
    throw UserError(
        "{} is not {} text: byte {} is zero. If it is UTF-16, pass --encoding utf-16le. If it is "
        "compressed or a document (PDF, Word, Excel), unpack it or save it as text. Otherwise "
        "delete its zero bytes.",
        name_, encoding_, bytes_decoded_ + zero);
  }
  const size_t valid = valid_utf8_length(first_block);
  if (ucnv_getType(from_.get()) != UCNV_UTF8 && valid + 4 > first_block.size() &&
      first_block.substr(0, valid).find_first_of("\xD8\xD9") != std::string_view::npos) {
    warn("{} looks like Arabic in UTF-8, but is read as {}. Check --encoding.", name_, encoding_);
  }
}

void LineReader::decode(std::string_view block) {
  const size_t old_size = text_.size();
  text_.resize(old_size + 4 * (block.size() + pivot_.size()));
  char* target = text_.data() + old_size;
  const char* const begin = block.empty() ? "" : block.data();  // ICU refuses a null pointer.
  const char* source = begin;
  UErrorCode status = U_ZERO_ERROR;
  ucnv_convertEx(to_.get(), from_.get(), &target, text_.data() + text_.size(), &source,
                 begin + block.size(), pivot_.data(), &pivot_read_, &pivot_write_,
                 pivot_.data() + pivot_.size(), /*reset=*/false, /*flush=*/ended_, &status);
  text_.resize(target - text_.data());
  bytes_decoded_ += source - begin;
  if (U_SUCCESS(status)) return;

  std::array<char, 32> invalid{};
  int8_t invalid_bytes = invalid.size();
  UErrorCode ignored = U_ZERO_ERROR;
  ucnv_getInvalidChars(from_.get(), invalid.data(), &invalid_bytes, &ignored);
  // Taking the lines up to the fault numbers its own. Only their endings matter now.
  for (const char16_t unit : std::u16string_view(pivot_read_, pivot_write_)) {
    text_ += unit < 0x80 ? static_cast<char>(unit) : '?';
  }
  text_ += '?';
  ended_ = true;
  while (next()) continue;
  throw UserError("{}, line {}: not valid {} at byte {}. {}", name_, number_, encoding_,
                  bytes_decoded_ - invalid_bytes,
                  status == U_TRUNCATED_CHAR_FOUND
                      ? "It ends inside a character, so it may have been cut off."
                      : "Name its encoding: older Arabic files need --encoding windows-1256.");
}

std::string format_extension(const fs::path& path) {
  return extension(codec_of(path) != nullptr ? path.stem() : path);
}

bool is_blank(std::string_view text) {
  for (size_t at = 0; at < text.size();) {
    const UChar32 character = next_character(text, at);
    if (!u_isUWhiteSpace(character) &&
        !u_hasBinaryProperty(character, UCHAR_DEFAULT_IGNORABLE_CODE_POINT)) {
      return false;
    }
  }
  return true;
}

}  // namespace intibah
