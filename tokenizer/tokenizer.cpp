#include "tokenizer/tokenizer.h"

#include <absl/container/flat_hash_map.h>
#include <absl/container/inlined_vector.h>
#include <sentencepiece_model.pb.h>
#include <sentencepiece_processor.h>

#include <bit>

#include "base/hash.h"
#include "base/terminal.h"
#include "base/utf8.h"

namespace intibah {
namespace {

constexpr std::string_view kSpaceSign = "\u2581";
constexpr std::string_view kReplacement = "\uFFFD";
// sentencepiece's working memory is many times its input, so a longer word is encoded in parts.
constexpr size_t kLongestWord = 1 << 20;
constexpr size_t kLongestRememberedWord = 64;

Piece describe(const sentencepiece::SentencePieceProcessor& processor, TokenId id) {
  Piece piece{.name = processor.IdToPiece(id), .score = processor.GetScore(id)};
  if (processor.IsUnknown(id)) {
    piece.type = PieceType::unknown;
  } else if (processor.IsControl(id)) {
    piece.type = PieceType::control;
  } else if (processor.IsByte(id)) {
    piece.type = PieceType::byte;
    piece.text = static_cast<char>(std::stoi(piece.name.substr(1), nullptr, 16));
  } else {
    if (piece.name == "\n") piece.type = PieceType::user_defined;
    piece.text = piece.name;
    if (piece.text.starts_with(kSpaceSign)) piece.text.replace(0, kSpaceSign.size(), " ");
  }
  return piece;
}

// Merging takes time that grows as the square of a word's length.
constexpr size_t kLongestTrainingWord = 1024;

// <unk>, <s>, </s> and the line break, and then the 256 bytes.
constexpr TokenId kLineBreak = 3, kFixedPieces = kLineBreak + 1 + 256;

// As for_each_word(), with a space before each line that is not empty.
void for_each_prefixed_word(std::string_view text, size_t limit, bool opens_line,
                            const auto& visit) {
  for_each_word(text, limit, [&](std::string_view word) {
    if (opens_line && word != "\n") {
      for_each_word(' ' + std::string(word), limit + 1, visit);
    } else {
      visit(word);
    }
    opens_line = word == "\n";
  });
}

// BPE needs no more than these, and they are far smaller than the text.
std::vector<CountedWord> count_words(const std::vector<std::string>& documents) {
  // Without a piece for the space, one would decode as the bytes of U+2581.
  absl::flat_hash_map<std::string, int64_t> counts{{" ", 1}};
  for (const std::string& document : documents) {
    for_each_prefixed_word(document, kLongestTrainingWord, /*opens_line=*/true,
                           [&](std::string_view word) { ++counts[word]; });
  }
  counts.erase("\n");
  counts.erase("\t");
  std::vector<CountedWord> words;
  words.reserve(counts.size());
  for (const auto& [word, count] : counts) words.push_back({word, count});
  return words;
}

}  // namespace

struct Tokenizer::Model {
  sentencepiece::SentencePieceProcessor processor;
  std::vector<Piece> pieces;
  std::string serialized;
  bool space_prefix;
};

Tokenizer::Tokenizer(std::string_view serialized, NormalizerSettings settings)
    : settings_(settings) {
  const auto model = std::make_shared<Model>();
  const auto status = model->processor.LoadFromSerializedProto(serialized);
  if (!status.ok()) throw std::invalid_argument(status.message());
  for (TokenId id = 0; id < model->processor.GetPieceSize(); ++id) {
    model->pieces.push_back(describe(model->processor, id));
  }
  model->serialized = serialized;
  // sentencepiece would put its prefix before each word that encode() hands it.
  model->space_prefix = model->processor.mutable_normalizer_spec()->add_dummy_prefix();
  model->processor.mutable_normalizer_spec()->set_add_dummy_prefix(false);
  settings_.minds_dagger_alef = model->space_prefix;  // Both came with format version 2.
  model_ = model;
}

const std::string& Tokenizer::serialized() const { return model_->serialized; }

bool Tokenizer::has_space_prefix() const { return model_->space_prefix; }

std::string Tokenizer::normalize(std::string_view text) const {
  return intibah::normalize(text, settings_);
}

std::string Tokenizer::decode(std::span<const TokenId> ids) const {
  StreamDecoder decoder(*this);
  std::string text;
  for (const TokenId id : ids) text += decoder.push(id);
  return text + decoder.flush();
}

const Piece& Tokenizer::piece(TokenId id) const {
  if (id < 0 || id >= vocab_size()) {
    throw UserError("id {} is outside the tokenizer's {} pieces. Use the model's own tokenizer.",
                    id, vocab_size());
  }
  return model_->pieces[id];
}

int64_t Tokenizer::vocab_size() const { return std::ssize(model_->pieces); }

uint64_t Tokenizer::fingerprint() const {
  uint64_t state = (settings_.strip_diacritics ? 1 : 0) + (has_space_prefix() ? 2 : 0) +
                   (settings_.tidies_punctuation ? 4 : 0);
  for (const Piece& piece : model_->pieces) {
    state = mix(mix(state, checksum(piece.name)), std::bit_cast<uint32_t>(piece.score));
  }
  return state;
}

struct WordCache {
  size_t capacity;
  absl::flat_hash_map<std::string, absl::InlinedVector<TokenId, 4>> ids;
};

std::shared_ptr<WordCache> make_word_cache(size_t capacity) {
  return std::make_shared<WordCache>(capacity);
}

TokenIds Tokenizer::encode(std::string_view normalized, const std::shared_ptr<WordCache>& cache,
                           bool opens_line) const {
  TokenIds ids;
  TokenIds fresh;
  const auto add = [&](std::string_view word) {
    if (const auto known = cache->ids.find(word); known != cache->ids.end()) {
      ids.insert(ids.end(), known->second.begin(), known->second.end());
      return;
    }
    const auto status = model_->processor.Encode(word, &fresh);
    if (!status.ok()) throw std::runtime_error(status.message());
    ids.insert(ids.end(), fresh.begin(), fresh.end());
    if (word.size() > kLongestRememberedWord) return;
    // Starting again lets the cache follow a corpus whose subject or dialect changes.
    if (cache->ids.size() >= cache->capacity) cache->ids.clear();
    cache->ids.try_emplace(word, fresh.begin(), fresh.end());
  };
  if (has_space_prefix()) {
    for_each_prefixed_word(normalized, kLongestWord, opens_line, add);
  } else {
    for_each_word(normalized, kLongestWord, add);
  }
  return ids;
}

std::string StreamDecoder::push(TokenId id) {
  const std::string& piece = tokenizer_.piece(id).text;
  pending_.append(piece, drops_space_ && piece.starts_with(' ') ? 1 : 0);
  drops_space_ = tokenizer_.has_space_prefix() && (id == kStartToken || piece == "\n");
  std::string text;
  size_t done = 0;
  for (size_t at = 0; at < pending_.size(); done = at) {
    if (next_character(pending_, at) >= 0) {
      text.append(pending_, done, at - done);
    } else if (at == pending_.size() && U8_IS_LEAD(pending_[done])) {
      break;  // The next token may finish it.
    } else {
      text += kReplacement;
    }
  }
  pending_.erase(0, done);
  return text;
}

std::string StreamDecoder::flush() {
  return std::string(std::exchange(pending_, {}).empty() ? "" : kReplacement);
}

Tokenizer Tokenizer::from_names(const std::vector<std::string>& names, NormalizerSettings settings,
                                bool space_prefix) {
  sentencepiece::ModelProto model;
  using Stored = sentencepiece::ModelProto::SentencePiece;
  for (TokenId id = 0; id < std::ssize(names); ++id) {
    Stored* piece = model.add_pieces();
    piece->set_piece(names[id]);
    piece->set_score(id < kFixedPieces ? 0 : -static_cast<float>(id - kFixedPieces));
    piece->set_type(id == 0             ? Stored::UNKNOWN
                    : id < kLineBreak   ? Stored::CONTROL
                    : id == kLineBreak  ? Stored::USER_DEFINED
                    : id < kFixedPieces ? Stored::BYTE
                                        : Stored::NORMAL);
  }
  // These make decoding exact, and the ids the same in transformers and llama.cpp.
  model.mutable_trainer_spec()->set_model_type(sentencepiece::TrainerSpec::BPE);
  model.mutable_trainer_spec()->set_byte_fallback(true);
  model.mutable_normalizer_spec()->set_name("identity");
  model.mutable_normalizer_spec()->set_add_dummy_prefix(space_prefix);
  model.mutable_normalizer_spec()->set_remove_extra_whitespaces(false);
  return {model.SerializeAsString(), settings};
}

Tokenizer Tokenizer::train(const std::vector<std::string>& normalized, int64_t vocab_size,
                           NormalizerSettings settings) {
  Strings names{"<unk>", "<s>", "</s>", "\n"};
  for (int byte = 0; byte < 256; ++byte) names.push_back(std::format("<0x{:02X}>", byte));
  for (const std::string& piece : learn_pieces(count_words(normalized), vocab_size - kFixedPieces))
    names.push_back(piece.starts_with(' ') ? "\u2581" + piece.substr(1) : piece);
  Tokenizer tokenizer = from_names(names, settings, /*space_prefix=*/true);
  if (tokenizer.vocab_size() < vocab_size) {
    note("The text has only {} pieces to learn, so the vocabulary shrinks to that from {}.",
         tokenizer.vocab_size(), vocab_size);
  }
  return tokenizer;
}

}  // namespace intibah
