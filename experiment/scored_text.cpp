#include "experiment/scored_text.h"

namespace intibah {
namespace {

// The prepared data that `path` is, or that the run of the model there has. None if it is text.
std::optional<DataFolder> data_at(const fs::path& path) {
  if (is_prepared(path)) return DataFolder{path};
  if (kind_of(path) == PathKind::text) return std::nullopt;
  if (const auto run = RunFolder::with_data_of(path)) return run->data();
  throw UsageError(
      "{} has no validation text beside it, as a whole run does. Name the text to score.",
      path.string());
}

}  // namespace

void for_each_document(const fs::path& path, const Tokenizer& tokenizer,
                       const std::function<void(const std::string&)>& visit) {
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
    const PathKind kind = kind_of(path);
    if (paths.size() == 1 || (kind != PathKind::model && kind != PathKind::run)) continue;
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

}  // namespace intibah
