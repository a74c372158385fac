#include "data/read/lines.h"

#include <absl/strings/str_replace.h>
#include <unicode/ucnv.h>

#include <algorithm>
#include <array>

namespace intibah {
namespace {

std::shared_ptr<UConverter> open_converter(const std::string& encoding) {
  UErrorCode status = U_ZERO_ERROR;
  std::shared_ptr<UConverter> converter(ucnv_open(encoding.c_str(), &status), ucnv_close);
  ucnv_setToUCallBack(converter.get(), UCNV_TO_U_CALLBACK_STOP, nullptr, nullptr, nullptr, &status);
  if (U_FAILURE(status)) {
    throw UsageError("unknown encoding \"{}\". Try utf-8, windows-1256, iso-8859-6 or utf-16le.",
                     encoding);
  }
  // With no mark, ICU would take these for big-endian. Windows and Python write little-endian.
  if (ucnv_getType(converter.get()) == UCNV_UTF16) return open_converter("utf-16le");
  if (ucnv_getType(converter.get()) == UCNV_UTF32) return open_converter("utf-32le");
  return converter;
}

}  // namespace

LineReader::LineReader(const fs::path& path, std::string encoding)
    : bytes_(path),
      encoding_(std::move(encoding)),
      from_(open_converter(encoding_)),
      to_(open_converter("utf-8")) {}

std::string_view LineReader::ahead() {
  while (!ended_ && text_.size() - start_ < 1 << 20) read_block();
  return std::string_view(text_).substr(start_);
}

void LineReader::skip(size_t bytes) {
  number_ += std::ranges::count(std::string_view(text_).substr(start_, bytes), '\n');
  start_ += bytes;
}

std::optional<std::string_view> LineReader::peek() {
  for (size_t length = 0;; read_block()) {
    const auto rest = std::string_view(text_).substr(start_);
    length = std::min(rest.size(), rest.find('\n', length));
    if (length > kLongestLine) {
      throw UserError("{}, line {}: over the limit of {} MiB for a line. Break it into lines.",
                      name(), number_ + 1, kLongestLine >> 20);
    }
    if (ended_ && rest.empty()) return std::nullopt;
    if (ended_ || length < rest.size()) return rest.substr(0, length);
  }
}

std::optional<std::string_view> LineReader::next() {
  const auto line = peek();
  if (!line) return line;
  start_ = std::min(text_.size(), start_ + line->size() + 1);
  ++number_;
  return line;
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
  // This mistake can decode without an error, into nonsense.
  const size_t zero = first_block.substr(0, 1024).find('\0');
  if (ucnv_getMinCharSize(from_.get()) == 1 && zero != std::string_view::npos) {
    throw UserError(
        "{} is not {} text: byte {} is zero. If it is UTF-16, pass --encoding utf-16le. If it is "
        "compressed or a document (PDF, Word, Excel), unpack it or save it as text. Otherwise "
        "delete its zero bytes.",
        name(), encoding_, bytes_decoded_ + zero);
  }
}

void LineReader::read_block() {
  const std::string bytes = bytes_.next();
  std::string_view block = bytes;
  ended_ = block.empty();
  if (bytes_decoded_ == 0 && !ended_) choose_encoding(block);

  std::string text(4 * (block.size() + pivot_.size()), 0);
  char* target = text.data();
  const char* source = block.data();
  UErrorCode status = U_ZERO_ERROR;
  ucnv_convertEx(to_.get(), from_.get(), &target, text.data() + text.size(), &source,
                 block.data() + block.size(), pivot_.data(), &pivot_read_, &pivot_write_,
                 pivot_.data() + pivot_.size(), /*reset=*/false, /*flush=*/ended_, &status);
  text.resize(target - text.data());
  bytes_decoded_ += source - block.data();
  // After an error, the pivot holds the last characters before it. Their line ends count too.
  for (const char16_t unit : std::u16string_view(pivot_read_, pivot_write_))
    text += unit < 0x80 ? static_cast<char>(unit) : '?';

  if (std::exchange(after_cr_, text.ends_with('\r')) && text.starts_with('\n')) text.erase(0, 1);
  if (start_ > text_.size() / 2) text_.erase(0, std::exchange(start_, 0));
  text_ += absl::StrReplaceAll(text, {{"\r\n", "\n"}, {"\r", "\n"}});
  if (U_SUCCESS(status)) return;

  std::array<char, 32> invalid{};
  int8_t invalid_bytes = invalid.size();
  UErrorCode ignored = U_ZERO_ERROR;
  ucnv_getInvalidChars(from_.get(), invalid.data(), &invalid_bytes, &ignored);
  skip(text_.size() - start_);
  throw UserError(
      "{}, line {}: not valid {} at byte {}. {}", name(), number_ + 1, encoding_,
      bytes_decoded_ - invalid_bytes,
      status == U_TRUNCATED_CHAR_FOUND
          ? "It ends inside a character, so it may have been cut off."
          : "Name its encoding: older Arabic files need --encoding windows-1256. If it is "
            "UTF-8 with a few damaged bytes, drop them: iconv -c -f utf-8 -t utf-8.");
}

}  // namespace intibah
