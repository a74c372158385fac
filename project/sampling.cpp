#include "project/sampling.h"

#include <absl/container/flat_hash_map.h>
#include <absl/strings/str_split.h>

namespace intibah {
namespace {

Strings words_of(std::string_view text) {
  return absl::StrSplit(text, absl::ByAsciiWhitespace(), absl::SkipEmpty());
}

}  // namespace

Sample draw_sample(const Model& model, const TokenIds& prompt, const SamplingSettings& settings,
                   const Strings& stops, const std::function<void(std::string_view)>& write) {
  std::string text;
  size_t written = 0;  // No stop string begins before this.
  size_t cut = std::string::npos;
  const auto add = [&](const std::string& more) {
    text += more;
    size_t safe = written;
    const auto may_begin_here = [&](const std::string& stop) {
      return stop.starts_with(std::string_view(text).substr(safe, stop.size()));
    };
    while (safe < text.size() && std::ranges::none_of(stops, may_begin_here)) ++safe;
    write(std::string_view(text).substr(written, safe - written));
    written = safe;
    for (const std::string& stop : stops) {
      if (const size_t at = text.find(stop, written); at != std::string::npos)
        cut = std::min(cut, at);
    }
  };
  StreamDecoder decoder(model.tokenizer);
  const TokenIds ids = generate(*model.gpt, prompt, settings, model.options, [&](TokenId id) {
    add(id == kStartToken ? decoder.flush() + "\n\n" : decoder.push(id));
    return cut == std::string::npos;
  });
  add(decoder.flush());
  const bool stopped = cut != std::string::npos;
  if (stopped) text.resize(cut);
  write(std::string_view(text).substr(written));
  const bool full = std::ssize(ids) == settings.max_tokens;
  return {text, ids, stopped ? Finish::stop : full ? Finish::length : Finish::end};
}

CopyFinder::CopyFinder(const TokenFile& training, const Tokenizer& tokenizer) {
  std::string document;
  for (int64_t i = 0; i <= training.size(); ++i) {
    if (i < training.size() && training[i] != kStartToken) {
      document += tokenizer.piece(training[i]).text;
      continue;
    }
    for (const std::string& word : words_of(std::exchange(document, {})))
      words_.push_back(checksum(word));
    words_.push_back(0);
  }
}

Strings CopyFinder::longest_run(std::string_view text) const {
  const Strings words = words_of(text);
  std::vector<uint64_t> sums;
  absl::flat_hash_map<uint64_t, std::vector<size_t>> places;
  for (const std::string& word : words) {
    places[checksum(word)].push_back(sums.size());
    sums.push_back(checksum(word));
  }
  std::span<const std::string> longest;
  for (size_t start = 0; start < words_.size(); ++start) {
    const auto found = places.find(words_[start]);
    if (found == places.end()) continue;
    for (const size_t place : found->second) {
      size_t length = 1;  // The 0 after the last document keeps this within the training text.
      while (place + length < sums.size() && sums[place + length] == words_[start + length])
        ++length;
      if (length > longest.size()) longest = std::span(words).subspan(place, length);
    }
  }
  return {longest.begin(), longest.end()};
}

}  // namespace intibah
