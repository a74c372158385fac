#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/files.h"
#include "base/utf8.h"
#include "tokenizer/normalize.h"

namespace intibah {

using TokenId = int32_t;
using TokenIds = std::vector<TokenId>;

// <s>. It opens every document, so it also ends a sample.
inline constexpr TokenId kStartToken = 1;

inline constexpr std::array kTokenizerFiles{"tokenizer.model", "tokenizer.json",
                                            "tokenizer_config.json"};

// The numbers are those of sentencepiece and GGUF.
enum class PieceType : uint8_t { normal = 1, unknown = 2, control = 3, user_defined = 4, byte = 6 };

struct Piece {
  std::string name;  // As the vocabulary spells it: "▁في", "<0x0A>", "<s>".
  std::string text;  // The bytes that it stands for: " في", "\n", "".
  float score;
  PieceType type = PieceType::normal;
};

// A sentencepiece BPE model with its normaliser's settings. Copies share the model, and any number
// of threads may use it. Ids 0, 1 and 2 are <unk>, <s> and </s>, and no text encodes to them.
class Tokenizer {
 public:
  // Learns `vocab_size` pieces from normalised documents, or fewer, with a note, if they run out.
  // Throws UsageError, naming the minimum, if the bytes and the alphabet alone need more.
  static Tokenizer train(const std::vector<std::string>& normalized, int64_t vocab_size,
                         NormalizerSettings settings = {});
  // Reads the tokenizer files of a model folder, or of DATA/tokenizer.
  static Tokenizer load(const fs::path& folder);
  // Writes tokenizer.model, tokenizer.json and tokenizer_config.json, creating the folder.
  // `context` is that of the model, if there is one.
  void save(const fs::path& folder, int64_t context = 0) const;

  // Throws UserError if `text` is not UTF-8.
  std::string normalize(std::string_view text) const;
  // Takes normalised text and adds no start token.
  TokenIds encode(std::string_view normalized) const;
  // Always valid UTF-8: bytes that form no character become U+FFFD.
  std::string decode(std::span<const TokenId> ids) const;

  const Piece& piece(TokenId id) const;
  int64_t vocab_size() const;
  // Equal for tokenizers that give the same ids for the same raw text.
  uint64_t fingerprint() const;
  NormalizerSettings normalizer() const { return settings_; }

 private:
  friend class CorpusEncoder;
  struct Model;

  // Throws std::invalid_argument if `serialized` is not a sentencepiece model.
  Tokenizer(std::string_view serialized, NormalizerSettings settings);
  // The same, from the pieces' names in the order that train() gives them.
  static Tokenizer from_names(const std::vector<std::string>& names, NormalizerSettings settings);
  std::string serialized() const;

  std::shared_ptr<const Model> model_;
  NormalizerSettings settings_;
  // The text of tokenizer.json. It is slow to make, and a run saves it many times.
  std::shared_ptr<std::string> pipeline_ = std::make_shared<std::string>();
};

// Gives the ids of Tokenizer::encode, faster on much text, by remembering up to `capacity` words.
// Each thread needs its own.
class CorpusEncoder {
 public:
  CorpusEncoder(Tokenizer tokenizer, size_t capacity);
  CorpusEncoder(CorpusEncoder&&) noexcept;
  ~CorpusEncoder();
  TokenIds encode(std::string_view normalized);

 private:
  struct Memory;

  Tokenizer tokenizer_;
  size_t capacity_;
  std::unique_ptr<Memory> memory_;
};

// Decodes one token at a time, holding back the bytes of an unfinished character.
class StreamDecoder {
 public:
  explicit StreamDecoder(Tokenizer tokenizer) : tokenizer_(std::move(tokenizer)) {}
  std::string push(TokenId id);
  std::string flush();  // What is held back, as U+FFFD.

 private:
  Tokenizer tokenizer_;
  std::string pending_;
};

// Cuts valid UTF-8 where no piece can cross: before a space, and around a newline or a tab. So the
// words can be counted or encoded one at a time. A word over `limit` bytes comes in several parts.
template <typename Visit>
void for_each_word(std::string_view text, size_t limit, Visit visit) {
  const auto stands_alone = [](char byte) { return byte == '\n' || byte == '\t'; };
  while (!text.empty()) {
    const std::string_view room = utf8_prefix(text, limit);
    size_t end = 1;
    if (!stands_alone(room[0])) {
      while (end < room.size() && room[end] != ' ' && !stands_alone(room[end])) ++end;
    }
    visit(text.substr(0, end));
    text.remove_prefix(end);
  }
}

// For each piece, the things that its spelling has in common with other pieces, numbered from 0:
// its first one to four characters, its last one to three, and its stem, which is the piece without
// a leading space, then و, then ال. So " والكتاب" has its stem in common with " كتاب", its opening
// with " والقلم", and its ending with " باب".
//
// A checkpoint holds a vector for each of these numbers, so the numbering must never change.
std::vector<std::vector<int32_t>> shared_letters(const Tokenizer& tokenizer);

struct CountedWord {
  std::string_view text;
  int64_t count;
};

// Byte-pair encoding (Sennrich et al., 2016): starting from characters, it joins the commonest pair
// of neighbours again and again. Returns at most `most` pieces, unless the alphabet alone has more:
// the joined ones in order, and then the alphabet.
//
// The rules are sentencepiece's. That searches a share of all pairs for each piece, which is slow
// for a large vocabulary, where this keeps them in a heap.
std::vector<std::string> learn_pieces(const std::vector<CountedWord>& words, int64_t most);

}  // namespace intibah
