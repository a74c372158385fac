#include "train/run/text.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>

#include "base/terminal.h"
#include "data/repeats.h"

namespace intibah {
namespace {

Strings words_of(std::string_view text) {
  return absl::StrSplit(text, absl::ByAsciiWhitespace(), absl::SkipEmpty());
}

// Calls visit(text) for each document of a token file.
void for_each_document(const fs::path& path, const Tokenizer& tokenizer, const auto& visit) {
  const TokenFile tokens(path);
  if (tokens.header().tokenizer_fingerprint != tokenizer.fingerprint())
    throw UserError("{} is from another tokenizer than the model. Prepare the text again.",
                    path.string());
  TokenIds ids;
  for (int64_t i = 1; i <= tokens.size(); ++i) {
    if (i < tokens.size() && tokens[i] != kStartToken) {
      ids.push_back(tokens[i]);
    } else {
      visit(tokenizer.decode(ids));
      ids.clear();
    }
  }
}

// Visits the prepared data of a model's run, and of each run that it was fine-tuned from. Returns
// the first of those whose text is gone or has been replaced, if there is one.
fs::path for_each_learnt_data(fs::path model, const auto& visit) {
  const Tokenizer tokenizer = load_tokenizer(model);
  for (std::set<fs::path> seen; !model.empty();) {
    if (!seen.insert(model).second) return {};  // Overwritten runs can name each other.
    const bool is_there = fs::exists(model / kWeightsFile) || RunFolder(model).has_model();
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

// The prepared data that `path` is, or that the run of the model there has. None if it is text.
std::optional<DataFolder> data_at(const fs::path& path) {
  if (is_prepared(path)) return DataFolder{path};
  if (!fs::exists(path / kWeightsFile) && !RunFolder(path).is_run()) return std::nullopt;
  if (const auto run = RunFolder::with_data_of(path)) return run->data();
  throw UsageError(
      "{} has no validation text beside it, as a whole run does. Name the text to score.",
      path.string());
}

}  // namespace

PrepareSettings text_settings(const Choices& chosen) {
  const Choices all = with_preset(chosen);
  const Settings settings = parse_settings(all);
  PrepareSettings text = settings.text;
  const std::string& source = settings.tokenizer.empty() ? settings.init : settings.tokenizer;
  if (!source.empty()) text.tokenizer = load_tokenizer(source);
  if (text.tokenizer) check_vocab_size(chosen, text.tokenizer->vocab_size());
  text.vocab_size = all.contains("vocab-size") ? settings.model.vocab_size : 0;
  text.seed = settings.step.seed;
  text.threads = settings.machine.threads > 0 ? settings.machine.threads : at::get_num_threads();
  return text;
}

PrepareReport prepare_text(const Choices& chosen, const fs::path& folder) {
  ProgressBar bar;
  return prepare(text_settings(chosen), folder,
                 [&](std::string_view stage, double share) { bar.show(share, stage); });
}

void check_vocab_size(const Choices& chosen, int64_t actual) {
  if (!chosen.contains("vocab-size") || parse_settings(chosen).model.vocab_size == actual) return;
  throw UsageError("the tokenizer has {} pieces, which --vocab-size cannot change. Leave that out.",
                   actual);
}

void warn_if_learnt(const fs::path& base, const DataFolder& data) {
  const Tokenizer tokenizer = Tokenizer::load(data.tokenizer());
  std::vector<Part> validation;
  for_each_document(data.val(), tokenizer,
                    [&](const std::string& text) { validation.push_back({text}); });
  LeakFinder leaks(validation);
  for_each_learnt_document(base, [&](const std::string& text) { leaks.count(text); });
  if (leaks.share_found() < 0.1) return;
  warn(
      "{} has learnt {:.0f}% of the validation text already, so the scores will flatter the new "
      "model. Give --val some text that it has not seen.",
      base.string(), 100 * leaks.share_found());
}

std::optional<WordCounts> learnt_words(const fs::path& model) {
  WordCounts counts(load_tokenizer(model));
  const auto add = [&](const DataFolder& data) { counts.add(TokenFile(data.train())); };
  if (!for_each_learnt_data(model, add).empty()) return std::nullopt;
  return counts;
}

LearntText learnt_text(const fs::path& model) {
  const Strings paths = recorded_settings(model).value_or(Settings()).text.paths;
  const auto is_generated = [](const fs::path& path) { return path.filename() == kGeneratedFile; };
  return {learnt_words(model), std::ranges::any_of(paths, is_generated)};
}

std::vector<TokenIds> EncodedText::documents() const {
  std::vector<TokenIds> all;
  for (const TokenId id : ids) {
    if (id == kStartToken || all.empty()) all.emplace_back();
    all.back().push_back(id);
  }
  return all;
}

EncodedText text_to_score(const Strings& paths, const ReadSettings& reading,
                          const fs::path& model_path, const Tokenizer& tokenizer, Spaces spaces) {
  EncodedText all;
  const auto cache = make_word_cache(1'000'000);
  const auto add = [&](const std::string& raw, const Origin& origin) {
    std::string text = tokenizer.normalize(raw);
    if (spaces == Spaces::tidy) text = tidied(text);
    if (text.empty()) return;
    const TokenIds ids = tokenizer.encode(text, cache);
    all.ids.push_back(kStartToken);
    all.ids.insert(all.ids.end(), ids.begin(), ids.end());
    all.bytes += std::ssize(text);
    all.characters += std::ranges::count_if(text, [](char byte) { return (byte & 0xC0) != 0x80; });
    all.checksum = mix(all.checksum, checksum(text));
    if (reading.keeps_columns) all.origins.push_back(origin);
  };
  for (const fs::path path : paths) {
    if (paths.size() == 1 || !(fs::exists(path / kWeightsFile) || RunFolder(path).is_run()))
      continue;
    throw UsageError(
        "{} is a model or a run, and this command takes one model. For several, use `intibah "
        "compare`. To score a run's validation text, name no other text beside it.",
        path.string());
  }
  const fs::path first = paths.empty() ? model_folder(model_path) : fs::path(paths[0]);
  if (const auto data = paths.size() <= 1 ? data_at(first) : std::nullopt) {
    int64_t number = 0;
    for_each_document(data->val(), Tokenizer::load(data->tokenizer()),
                      [&](const std::string& text) { add(text, {first, ++number}); });
  } else {
    read_documents(paths, reading, add);
  }
  if (all.ids.empty()) throw UserError("no text is left after normalisation. Give other text.");
  return all;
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
