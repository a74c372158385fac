#include "experiment/learnt.h"

#include <absl/strings/str_split.h>

#include "base/terminal.h"
#include "data/repeats.h"
#include "experiment/scored_text.h"
#include "model/score.h"

namespace intibah {
namespace {

Strings words_of(std::string_view text) {
  return absl::StrSplit(text, absl::ByAsciiWhitespace(), absl::SkipEmpty());
}

// Visits the prepared data of a model's run, and of each run that it was fine-tuned from. Returns
// the first of those whose text is gone or has been replaced, if there is one.
fs::path for_each_learnt_data(fs::path model, const auto& visit) {
  const Tokenizer tokenizer = load_tokenizer(model);
  for (std::set<fs::path> seen; !model.empty();) {
    if (!seen.insert(model).second) return {};  // Overwritten runs can name each other.
    const bool is_there = kind_of(model) == PathKind::model || RunFolder(model).has_model();
    const auto run = is_there ? RunFolder::with_data_of(model) : std::nullopt;
    if (!run || load_tokenizer(model).fingerprint() != tokenizer.fingerprint()) break;
    visit(run->data());
    model = recorded_settings(run->root()).value_or(Settings()).init;
  }
  return model;
}

// The same, with the text of each training document.
fs::path for_each_learnt_document(const fs::path& model, const auto& visit) {
  const Tokenizer tokenizer = load_tokenizer(model);
  return for_each_learnt_data(
      model, [&](const DataFolder& data) { for_each_document(data.train(), tokenizer, visit); });
}

}  // namespace

std::optional<double> learnt_diacritics(const TokenFile& training, const Tokenizer& tokenizer,
                                        const std::string& base, const fs::path& checkpoint) {
  TokenIds sample;
  for (const Window& window : spread_windows(training.size(), 256, 1 << 18)) {
    for (int64_t i = 0; i < window.length; ++i) sample.push_back(training[window.start + i]);
  }
  const double own = diacritics_per_letter(tokenizer.decode(sample));
  if (base.empty()) return own;
  const auto earlier =
      read_model_config(checkpoint.empty() ? model_folder(base) : checkpoint).diacritics_per_letter;
  if (!earlier && own < kVocalised) return std::nullopt;
  return std::max(own, earlier.value_or(0));
}

void warn_if_learnt(const fs::path& base, const DataFolder& data) {
  const Tokenizer tokenizer = Tokenizer::load(data.tokenizer());
  std::vector<Part> validation;
  for_each_document(data.val(), tokenizer,
                    [&](const std::string& text) { validation.push_back({text}); });
  LeakFinder leaks(validation);
  // A document counts once, or the phrases of one that was learnt many times would pass for a
  // template.
  absl::flat_hash_set<uint64_t> seen;
  for_each_learnt_document(base, [&](const std::string& text) {
    if (seen.insert(checksum(text)).second) leaks.count(text);
  });
  if (leaks.share_found() < 0.1) return;
  warn(
      "{} has learnt {:.0f}% of the validation text already, so the scores will flatter the new "
      "model. Give --val some text that it has not seen.",
      base.string(), 100 * leaks.share_found());
}

std::optional<WordCounts> learnt_words(const fs::path& model) try {
  const Tokenizer tokenizer = load_tokenizer(model);
  WordCounts counts;
  const auto add = [&](const DataFolder& data) { counts.add(TokenFile(data.train()), tokenizer); };
  if (!for_each_learnt_data(model, add).empty()) return std::nullopt;
  return counts;
} catch (const UserError&) {
  return std::nullopt;  // A model works without its text, which may have been deleted to save room.
}

LearntText learnt_text(const fs::path& model) {
  const Strings paths = recorded_settings(model).value_or(Settings()).text.paths;
  const auto is_generated = [](const fs::path& path) { return path.filename() == kGeneratedFile; };
  return {learnt_words(model), std::ranges::any_of(paths, is_generated)};
}

CopyFinder::CopyFinder(const fs::path& model) {
  if (!RunFolder::with_data_of(model))
    throw UsageError("--copied needs the training text, so give a whole run, not {}.",
                     model.string());
  const fs::path missing = for_each_learnt_document(model, [&](const std::string& text) {
    for (const std::string& word : words_of(text)) words_.push_back(checksum(word));
    words_.push_back(0);
  });
  if (missing.empty()) return;
  warn(
      "the model also learnt the text of {}, which is not at hand. --copied cannot find what it "
      "copies from there.",
      missing.string());
}

Strings CopyFinder::longest_run(std::string_view text) const {
  const Strings words = words_of(text);
  std::vector<uint64_t> sums;
  absl::flat_hash_map<uint64_t, std::vector<size_t>> indices;
  for (const std::string& word : words) {
    indices[checksum(word)].push_back(sums.size());
    sums.push_back(checksum(word));
  }
  std::span<const std::string> longest;
  for (size_t start = 0; start < words_.size(); ++start) {
    const auto found = indices.find(words_[start]);
    if (found == indices.end()) continue;
    for (const size_t index : found->second) {
      size_t length = 1;  // The 0 after the last document keeps this within the training text.
      while (index + length < sums.size() && sums[index + length] == words_[start + length])
        ++length;
      if (length > longest.size()) longest = std::span(words).subspan(index, length);
    }
  }
  return {longest.begin(), longest.end()};
}

}  // namespace intibah
