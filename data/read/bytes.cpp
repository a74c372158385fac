// Each codec's own library is called, because neither libarchive nor Arrow unpacks zstd's long
// windows, and Arrow has no xz.
#include <absl/strings/ascii.h>
#include <bzlib.h>
#include <lzma.h>
#include <zlib.h>
#include <zstd.h>

#include <iostream>

#include "data/read/lines.h"

namespace intibah {
namespace {

using State = ByteReader::State;
using Unpacker = ByteReader::Unpacker;

constexpr int64_t kBlockBytes = 1 << 16;
constexpr int kLargestWindowBits = 31;  // That of `zstd --long=31`.

// zlib, bzip2 and xz name the fields of their streams alike.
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
    if (unread_.empty()) unread_ = packed_ = read_block();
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

}  // namespace intibah
