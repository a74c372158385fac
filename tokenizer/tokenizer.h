#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "base/stored.h"
#include "tokenizer/normalize.h"

namespace intibah {

using TokenId = int32_t;
using TokenIds = std::vector<TokenId>;

// <s>. It opens every document, so it also ends a sample. In training it opens most sequences too.
inline constexpr TokenId kStartToken = 1;

// The numbers are those of sentencepiece and GGUF.
enum class PieceType : uint8_t { normal = 1, unknown = 2, control = 3, user_defined = 4, byte = 6 };

// A piece is an entry of the vocabulary, and a token is one occurrence of a piece in a text.
struct Piece {
  std::string name;  // As the vocabulary spells it: "▁في", "<0x0A>", "<s>".
  std::string text;  // The bytes that it stands for: " في", "\n", "".
  float score;
  PieceType type = PieceType::normal;
};

// Whether a sentence or a line begins between two neighbouring pieces.
inline bool is_sentence_break(const Piece& before, const Piece& after) {
  const std::string& text = before.text;
  if (before.type == PieceType::control || text == "\n") return after.text != "\n";
  return after.text.starts_with(' ') &&
         (text.ends_with('.') || text.ends_with('!') || text.ends_with("؟"));
}

// The ids of words that have been encoded before. Each thread needs its own.
struct WordCache;
std::shared_ptr<WordCache> make_word_cache(size_t capacity);

// A sentencepiece BPE model with its normaliser's settings. Copies share the model, and any number
// of threads may use it. Ids 0, 1 and 2 are <unk>, <s> and </s>, and no text encodes to them.
class Tokenizer {
 public:
  // Learns `vocab_size` pieces from normalised documents, or fewer, with a note, if they run out.
  // The bytes and the alphabet are always among them, even if they alone come to more.
  static Tokenizer train(const Strings& normalized, int64_t vocab_size,
                         NormalizerSettings settings = {});
  // Reads the tokenizer files of a model folder, or of DATA/tokenizer.
  static Tokenizer load(const fs::path& folder);
  // Writes tokenizer.model, tokenizer.json and tokenizer_config.json, creating the folder.
  // `context` is that of the model, if there is one.
  void save(const fs::path& folder, int64_t context = 0) const;

  // Throws UserError if `text` is not UTF-8.
  std::string normalize(std::string_view text) const;
  // Takes normalised text and adds no start token. A cache speeds up many calls. `opens_line` is
  // false for the rest of a line that an earlier call began.
  TokenIds encode(std::string_view normalized,
                  const std::shared_ptr<WordCache>& cache = make_word_cache(1 << 16),
                  bool opens_line = true) const;
  // Undoes encode(). Always valid UTF-8: bytes that form no character become U+FFFD.
  std::string decode(std::span<const TokenId> ids) const;

  const Piece& piece(TokenId id) const;
  int64_t vocab_size() const;
  // Equal for tokenizers that give the same ids for the same raw text.
  uint64_t fingerprint() const;
  NormalizerSettings normalizer() const { return settings_; }
  // Whether encode() puts a space before each line that is not empty (sentencepiece's "dummy
  // prefix"), so that a word is the same piece there as after another word. Tokenizers of format
  // version 1 do not.
  bool has_space_prefix() const;

 private:
  struct Model;

  // Throws std::invalid_argument if `serialized` is not a sentencepiece model.
  Tokenizer(std::string_view serialized, NormalizerSettings settings);
  // The same, from the pieces' names in the order that train() gives them.
  static Tokenizer from_names(const Strings& names, NormalizerSettings settings, bool space_prefix);
  const std::string& serialized() const;

  std::shared_ptr<const Model> model_;
  NormalizerSettings settings_;
  // The text of tokenizer.json. It is slow to make, and a run saves it many times.
  std::shared_ptr<std::string> pipeline_ = std::make_shared<std::string>();
};

// Decodes one token at a time, holding back the bytes of an unfinished character.
class StreamDecoder {
 public:
  explicit StreamDecoder(Tokenizer tokenizer)
      : tokenizer_(std::move(tokenizer)), drops_space_(tokenizer_.has_space_prefix()) {}
  std::string push(TokenId id);
  std::string flush();  // What is held back, as U+FFFD.
  // Leaves out the space that the next token begins with.
  void drop_next_space() { drops_space_ = true; }

 private:
  Tokenizer tokenizer_;
  bool drops_space_;
  std::string pending_;
};

// For each piece, the ids of the features that it has in common with other pieces: its prefixes of
// 1 to 4 characters, its suffixes of 1 to 3, and its stem, which is the piece without a leading
// space, و and ال. So " والكتاب" has its stem in common with " كتاب", and a prefix with " والقلم".
// A checkpoint holds a vector for each of these ids, so the numbering must never change.
std::vector<std::vector<int32_t>> spelling_features(const Tokenizer& tokenizer);

struct CountedWord {
  std::string text;
  int64_t count;
};

// Byte-pair encoding (Sennrich et al., 2016): starting from characters, it joins the commonest pair
// of neighbours again and again. Returns at most `most` pieces, unless the alphabet alone has more:
// the joined ones in order, and then the alphabet.
// It follows sentencepiece's rules, but keeps the pairs in a heap, which is faster.
Strings learn_pieces(const std::vector<CountedWord>& words, int64_t most);

}  // namespace intibah
