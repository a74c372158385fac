#include <sentencepiece_trainer.h>

#include <algorithm>
#include <future>

#include "base/error.h"
#include "base/terminal.h"
#include "tokenizer/tokenizer.h"
#include "tokenizer/words.h"

namespace intibah {
namespace {

// sentencepiece skips a line of over 4,192 bytes, and aborts on a very long word.
constexpr size_t kLongestTrainingWord = 1024;
constexpr int64_t kLargestVocabulary = 1'000'000;

// "word<TAB>count" lines. BPE needs no more, and they are far smaller than the text.
std::vector<std::string> count_words(const std::vector<std::string>& documents) {
  // Without a piece for the space, one would decode as the bytes of U+2581.
  std::unordered_map<std::string_view, int64_t> counts{{" ", 1}};
  for (const std::string& document : documents) {
    for_each_word(document, kLongestTrainingWord, [&](std::string_view word) { ++counts[word]; });
  }
  counts.erase("\n");
  counts.erase("\t");
  std::vector<std::string> lines;
  lines.reserve(counts.size());
  for (const auto& [word, count] : counts) lines.push_back(std::format("{}\t{}", word, count));
  std::ranges::sort(lines);
  return lines;
}

}  // namespace

Tokenizer Tokenizer::train(const std::vector<std::string>& normalized, int64_t vocab_size,
                           NormalizerSettings settings) {
  if (vocab_size > kLargestVocabulary) {
    throw UsageError("a vocabulary of {} is too large. Use --vocab-size {} or less.", vocab_size,
                     kLargestVocabulary);
  }
  // Below its 260 fixed pieces, sentencepiece fails before it has worked out the minimum.
  const int64_t asked = std::max<int64_t>(vocab_size, 260);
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
  std::string model;
  const auto learn = [&] {
    return sentencepiece::SentencePieceTrainer::Train(options, count_words(normalized), &model);
  };
  // Ties follow the order of hash tables, which Abseil seeds from a counter that each thread keeps.
  // On a new thread, the pieces don't depend on what the program did before.
  const auto status = std::async(std::launch::async, learn).get();
  if (!status.ok()) {
    const std::string message = status.message();
    const std::string before_minimum = std::format("required_chars. {} vs ", asked);
    const size_t at = message.find(before_minimum);
    if (at == std::string::npos) throw std::runtime_error("sentencepiece: " + message);
    throw UsageError(
        "a vocabulary of {} cannot hold the 256 bytes and this text's alphabet. "
        "Use --vocab-size {} or more.",
        vocab_size, std::stoi(message.substr(at + before_minimum.size())));
  }
  Tokenizer tokenizer(model, settings);
  if (tokenizer.vocab_size() < vocab_size) {
    note("The text has only {} pieces to learn, so the vocabulary shrinks to that from {}.",
         tokenizer.vocab_size(), vocab_size);
  }
  return tokenizer;
}

}  // namespace intibah
