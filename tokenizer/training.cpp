#include <absl/container/flat_hash_map.h>
#include <sentencepiece_model.pb.h>
#include <sentencepiece_trainer.h>

#include <algorithm>
#include <future>

#include "base/error.h"
#include "base/terminal.h"
#include "tokenizer/bpe.h"
#include "tokenizer/tokenizer.h"
#include "tokenizer/words.h"

namespace intibah {
namespace {

// sentencepiece skips a line of over 4,192 bytes, and aborts on a very long word.
constexpr size_t kLongestTrainingWord = 1024;
constexpr int64_t kLargestVocabulary = 1'000'000;

// <unk>, <s>, </s> and the line break, and then the 256 bytes.
constexpr TokenId kLineBreak = 3, kFixedPieces = kLineBreak + 1 + 256;

// BPE needs no more than these, and they are far smaller than the text.
std::vector<CountedWord> count_words(const std::vector<std::string>& documents) {
  // Without a piece for the space, one would decode as the bytes of U+2581.
  absl::flat_hash_map<std::string_view, int64_t> counts{{" ", 1}};
  for (const std::string& document : documents) {
    for_each_word(document, kLongestTrainingWord, [&](std::string_view word) { ++counts[word]; });
  }
  counts.erase("\n");
  counts.erase("\t");
  std::vector<CountedWord> words;
  words.reserve(counts.size());
  for (const auto& [word, count] : counts) words.push_back({word, count});
  return words;
}

[[noreturn]] void refuse_small(int64_t vocab_size, int64_t least) {
  throw UsageError(
      "a vocabulary of {} cannot hold the 256 bytes and this text's alphabet. Use --vocab-size {} "
      "or more.",
      vocab_size, least);
}

std::string model_by_sentencepiece(const std::vector<CountedWord>& words, int64_t vocab_size) {
  // Below the fixed pieces, sentencepiece fails before it has worked out the minimum.
  const int64_t asked = std::max<int64_t>(vocab_size, kFixedPieces);
  const std::unordered_map<std::string, std::string> options{
      {"model_type", "bpe"},
      {"vocab_size", std::to_string(asked)},
      {"hard_vocab_limit", "false"},
      {"input_format", "tsv"},
      {"character_coverage", "0.9999"},
      {"required_chars", "\u2581"},
      {"num_threads", "1"},
      {"minloglevel", "2"},
      // These make decoding exact, and the ids the same in transformers and llama.cpp.
      {"normalization_rule_name", "identity"},
      {"byte_fallback", "true"},
      {"remove_extra_whitespaces", "false"},
      {"add_dummy_prefix", "false"},
      {"user_defined_symbols", "\n"},
  };
  std::vector<std::string> lines;
  lines.reserve(words.size());
  for (const auto& [word, count] : words) lines.push_back(std::format("{}\t{}", word, count));
  std::ranges::sort(lines);
  std::string model;
  const auto learn = [&] {
    return sentencepiece::SentencePieceTrainer::Train(options, lines, &model);
  };
  // Ties follow the order of hash tables, which Abseil seeds from a counter that each thread keeps.
  // On a new thread, the pieces don't depend on what the program did before.
  const auto status = std::async(std::launch::async, learn).get();
  if (!status.ok()) {
    const std::string message = status.message();
    const std::string before_minimum = std::format("required_chars. {} vs ", asked);
    const size_t at = message.find(before_minimum);
    if (at == std::string::npos) throw std::runtime_error("sentencepiece: " + message);
    refuse_small(vocab_size, std::stoi(message.substr(at + before_minimum.size())));
  }
  return model;
}

std::vector<std::string> names_by_heap(const std::vector<CountedWord>& words, int64_t vocab_size) {
  std::vector<std::string> names{"<unk>", "<s>", "</s>", "\n"};
  for (int byte = 0; byte < 256; ++byte) names.push_back(std::format("<0x{:02X}>", byte));
  for (const std::string& piece : learn_pieces(words, vocab_size - kFixedPieces))
    names.push_back(piece.starts_with(' ') ? "\u2581" + piece.substr(1) : piece);
  if (std::ssize(names) > vocab_size) refuse_small(vocab_size, std::ssize(names));
  return names;
}

}  // namespace

Tokenizer Tokenizer::from_names(const std::vector<std::string>& names,
                                NormalizerSettings settings) {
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
  model.mutable_trainer_spec()->set_model_type(sentencepiece::TrainerSpec::BPE);
  model.mutable_trainer_spec()->set_byte_fallback(true);
  model.mutable_normalizer_spec()->set_name("identity");
  model.mutable_normalizer_spec()->set_add_dummy_prefix(false);
  model.mutable_normalizer_spec()->set_remove_extra_whitespaces(false);
  return {model.SerializeAsString(), settings};
}

Tokenizer Tokenizer::train(const std::vector<std::string>& normalized, int64_t vocab_size,
                           NormalizerSettings settings, Learner learner) {
  if (vocab_size > kLargestVocabulary) {
    throw UsageError("a vocabulary of {} is too large. Use --vocab-size {} or less.", vocab_size,
                     kLargestVocabulary);
  }
  const std::vector<CountedWord> words = count_words(normalized);
  Tokenizer tokenizer = learner == Learner::heap
                            ? from_names(names_by_heap(words, vocab_size), settings)
                            : Tokenizer(model_by_sentencepiece(words, vocab_size), settings);
  if (tokenizer.vocab_size() < vocab_size) {
    note("The text has only {} pieces to learn, so the vocabulary shrinks to that from {}.",
         tokenizer.vocab_size(), vocab_size);
  }
  return tokenizer;
}

}  // namespace intibah
