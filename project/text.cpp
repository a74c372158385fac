#include "project/text.h"

#include "project/run_folder.h"

namespace intibah {
namespace {

EncodedText encode_files(const Strings& paths, const ReadSettings& reading,
                         const Tokenizer& tokenizer) {
  for (const fs::path path : paths) {
    if (!fs::exists(path / kWeightsFile) && !RunFolder(path).is_run()) continue;
    throw UsageError(
        "{} is a model or a run, not text, and this command takes one model. For several, use "
        "`intibah compare`. "
        "If the text is in that folder, name its files.",
        path.string());
  }
  EncodedText all;
  CorpusEncoder encoder(tokenizer, 1'000'000);
  read_documents(paths, reading, [&](const std::string& raw) {
    const std::string text = tokenizer.normalize(raw);
    if (!text.empty()) all.add(text, encoder.encode(text));
  });
  if (all.ids.empty()) throw UserError("no text is left after normalisation. Give other text.");
  return all;
}

EncodedText validation_text(const fs::path& model_path, const Tokenizer& tokenizer) {
  const auto run = RunFolder::with_data_of(model_path);
  if (!run) {
    throw UsageError(
        "{} has no validation text beside it, as a whole run does. Name the text to score.",
        model_path.string());
  }
  const TokenFile tokens(run->data().val());
  if (tokens.header().tokenizer_fingerprint != tokenizer.fingerprint()) {
    throw UserError("{} is from another tokenizer than the model. Name the text to score.",
                    run->data().val().string());
  }
  EncodedText stored, text;
  for (int64_t i = 0; i < tokens.size(); ++i) stored.ids.push_back(tokens[i]);
  for (const TokenIds& document : stored.documents())
    text.add(tokenizer.decode(document), std::span(document).subspan(1));
  return text;
}

}  // namespace

PrepareReport prepare_text(const Settings& settings, const DataFolder& folder,
                           const std::function<Settings(int64_t)>& settings_for) {
  PrepareSettings text = settings.text;
  const std::string& source = settings.tokenizer.empty() ? settings.init : settings.tokenizer;
  if (!source.empty()) text.tokenizer = load_tokenizer(source);
  text.vocab_size = settings_for(0).model.vocab_size == settings_for(1 << 30).model.vocab_size
                        ? settings_for(0).model.vocab_size
                        : 0;
  text.seed = settings.step.seed;
  text.threads = settings.machine.threads > 0 ? settings.machine.threads : at::get_num_threads();
  ProgressBar bar;
  return prepare(text, folder.root,
                 [&](std::string_view stage, double done) { bar.show(done, stage); });
}

PrepareReport prepare_folder(const Choices& chosen, const fs::path& folder) {
  Settings settings = resolve(chosen);
  if (chosen.tokenizer) {
    Choices size = chosen;  // All that a preset says about text is its vocabulary.
    if (chosen.preset) size.model.vocab_size = settings.model.vocab_size;
    check_vocab_size(size, load_tokenizer(*chosen.tokenizer).vocab_size());
  }
  if (const auto run = RunFolder::owner_of(folder)) {
    throw UserError("{} belongs to the run in {}. Choose another -o.", folder.string(),
                    run->root().string());
  }
  const FolderLock lock(folder);
  return prepare_text(settings, {folder}, [&](int64_t) { return settings; });
}

Strings preview_documents(const Choices& chosen, int64_t count) {
  PrepareSettings text = resolve(chosen).text;
  if (chosen.tokenizer) text.tokenizer = load_tokenizer(*chosen.tokenizer);
  return preview(text, count, [](auto...) {});
}

void check_vocab_size(const Choices& chosen, int64_t actual) {
  if (chosen.model.vocab_size.value_or(actual) == actual) return;
  throw UsageError(
      "the tokenizer has {} pieces, which --vocab-size or a preset cannot change. Leave that out.",
      actual);
}

void EncodedText::add(std::string_view normalized, std::span<const TokenId> its_ids) {
  ids.push_back(kStartToken);
  ids.insert(ids.end(), its_ids.begin(), its_ids.end());
  bytes += std::ssize(normalized);
  characters += std::ranges::count_if(normalized, [](char byte) { return (byte & 0xC0) != 0x80; });
  checksum = mix(checksum, intibah::checksum(normalized));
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
                          const fs::path& model_path, const Tokenizer& tokenizer) {
  return paths.empty() ? validation_text(model_path, tokenizer)
                       : encode_files(paths, reading, tokenizer);
}

}  // namespace intibah
