#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <bzlib.h>
#include <lzma.h>
#include <unicode/ucnv.h>
#include <zlib.h>
#include <zstd.h>

#include <algorithm>
#include <array>
#include <iostream>

#include "data/read/formats.h"

namespace intibah {
namespace {

using State = ByteReader::State;
using Unpacker = ByteReader::Unpacker;

constexpr int64_t kBlockBytes = 1 << 16;
constexpr int kLargestWindowBits = 31;  // That of `zstd --long=31`.

// Each codec's own library is called, because neither libarchive nor Arrow unpacks zstd's long
// windows, and Arrow has no xz. zlib, bzip2 and xz name the fields of their streams alike.
template <typename Stream>
Unpacker unpacker_of(const auto& start, const auto& step, const auto& end) {
  const std::shared_ptr<Stream> stream(new Stream{}, [end](Stream* done) {
    end(done);
    delete done;
  });
  if (start(stream.get()) != 0) throw std::bad_alloc();
  return [stream, step](std::span<char>& in, std::span<char>& out) {
    stream->next_in = reinterpret_cast<decltype(stream->next_in)>(in.data());
    stream->avail_in = in.size();
    stream->next_out = reinterpret_cast<decltype(stream->next_out)>(out.data());
    stream->avail_out = out.size();
    const State state = step(stream.get());
    in = in.last(stream->avail_in);
    out = out.last(stream->avail_out);
    return state;
  };
}

State state_of(int status, int going, int ended) {
  return status == going ? State::going : status == ended ? State::ended : State::damaged;
}

Unpacker start_gzip() {
  return unpacker_of<z_stream>(
      [](z_stream* stream) { return inflateInit2(stream, MAX_WBITS + 32); },  // With its header.
      [](z_stream* stream) { return state_of(inflate(stream, Z_NO_FLUSH), Z_OK, Z_STREAM_END); },
      &inflateEnd);
}

Unpacker start_bzip2() {
  return unpacker_of<bz_stream>(
      [](bz_stream* stream) { return BZ2_bzDecompressInit(stream, 0, 0); },
      [](bz_stream* stream) { return state_of(BZ2_bzDecompress(stream), BZ_OK, BZ_STREAM_END); },
      &BZ2_bzDecompressEnd);
}

Unpacker start_xz() {
  return unpacker_of<lzma_stream>(
      [](lzma_stream* stream) {
        return lzma_stream_decoder(stream, 1ULL << kLargestWindowBits, 0);
      },
      [](lzma_stream* stream) {
        return state_of(lzma_code(stream, LZMA_RUN), LZMA_OK, LZMA_STREAM_END);
      },
      &lzma_end);
}

Unpacker start_zstd() {
  const std::shared_ptr<ZSTD_DCtx> stream(ZSTD_createDCtx(), ZSTD_freeDCtx);
  ZSTD_DCtx_setParameter(stream.get(), ZSTD_d_windowLogMax, kLargestWindowBits);
  return [stream](std::span<char>& in, std::span<char>& out) {
    ZSTD_inBuffer from{in.data(), in.size(), 0};
    ZSTD_outBuffer to{out.data(), out.size(), 0};
    const size_t status = ZSTD_decompressStream(stream.get(), &to, &from);
    in = in.subspan(from.pos);
    out = out.subspan(to.pos);
    return ZSTD_isError(status) != 0 ? State::damaged : status == 0 ? State::ended : State::going;
  };
}

std::string extension(const fs::path& path) {
  return absl::AsciiStrToLower(path.extension().string());
}

// Null for a file that is not compressed.
auto codec_of(const fs::path& path) {
  static const std::map<std::string, Unpacker (*)()> codecs{
      {".gz", start_gzip}, {".bz2", start_bzip2}, {".xz", start_xz}, {".zst", start_zstd}};
  const auto found = codecs.find(extension(path));
  return found == codecs.end() ? nullptr : found->second;
}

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

// In UTF-16, every other byte of Arabic is 6, and of ASCII 0. No character is all zeros.
std::string cure_for_zeros(std::string_view start) {
  for (const size_t high : {1, 0}) {
    size_t fitting = 0;
    for (size_t at = 0; at + 1 < start.size(); at += 2) {
      if (start[at + high] == 6 || (start[at + high] == 0 && start[at + 1 - high] != 0)) ++fitting;
    }
    if (fitting > 0.4 * start.size())
      return std::format("It looks like UTF-16: pass --encoding utf-16{}.",
                         high == 1 ? "le" : "be");
  }
  return "If it is an archive or a document such as a PDF, unpack it or save it as text. Otherwise "
         "delete its zero bytes.";
}

}  // namespace

ByteReader::ByteReader(const fs::path& path)
    : name_(path == "-" ? "standard input" : path.string()), start_member_(codec_of(path)) {
  if (path == "-") return;
  if (fs::is_directory(path)) fail("read", path, EISDIR);
  file_.open(path, std::ios::binary);
  if (!file_) fail("read", path);
}

std::string ByteReader::read_block() {
  std::streambuf* source = file_.is_open() ? file_.rdbuf() : std::cin.rdbuf();
  std::string block(kBlockBytes, 0);
  block.resize(source->sgetn(block.data(), kBlockBytes));
  bytes_read_ += std::ssize(block);
  return block;
}

std::string ByteReader::next() {
  if (start_member_ == nullptr) return read_block();
  std::string block(kBlockBytes, 0);
  std::span<char> room(block);
  while (!room.empty()) {
    if (unread_.empty()) {
      packed_ = read_block();
      unread_ = packed_;
    }
    const bool at_end = unread_.empty();
    if (!member_) {
      if (at_end) break;
      // Tapes and some downloads pad an archive with zeros.
      while (!unread_.empty() && unread_[0] == 0) unread_ = unread_.subspan(1);
      if (unread_.empty()) continue;
      member_ = start_member_();
    }
    const size_t before = room.size();
    const State state = member_(unread_, room);
    if (state == State::ended) {
      member_ = nullptr;
    } else if (state == State::damaged || (at_end && room.size() == before)) {
      throw UserError(
          "cannot unpack {}: it {}. Check that it is complete and is what its name says.", name_,
          at_end ? "ends early" : "is damaged");
    }
  }
  return block.substr(0, block.size() - room.size());
}

std::string format_extension(const fs::path& path) {
  return extension(codec_of(path) != nullptr ? path.stem() : path);
}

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
    encoding_ = marked;
    from_ = open_converter(encoding_);
    first_block.remove_prefix(mark_bytes);
    bytes_decoded_ = mark_bytes;
  }
  // This mistake can decode without an error, into nonsense.
  const size_t zero = first_block.substr(0, 1024).find('\0');
  if (ucnv_getMinCharSize(from_.get()) > 1 || zero == std::string_view::npos) return;
  if (const std::string kind = conversion_for(name(), name()); !kind.empty())
    throw UserError("{} is {}", name(), kind);
  throw UserError("{} is not {} text: byte {} is zero. {}", name(), encoding_,
                  bytes_decoded_ + zero, cure_for_zeros(first_block.substr(0, 1024)));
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

  const bool completes_crlf = after_cr_ && text.starts_with('\n');
  after_cr_ = text.ends_with('\r');
  if (completes_crlf) text.erase(0, 1);
  if (start_ > text_.size() / 2) {
    text_.erase(0, start_);
    start_ = 0;
  }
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
