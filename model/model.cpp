#include "model/model.h"

#include <unicode/uchar.h>

#include "base/utf8.h"

namespace intibah {
namespace {

HeadId parse_head(const std::string& text) {
  HeadId id;
  const char* end = text.data() + text.size();
  const auto [dot, first_error] = std::from_chars(text.data(), end, id.layer);
  if (first_error == std::errc() && *dot == '.') {
    const auto [stop, error] = std::from_chars(dot + 1, end, id.head);
    if (error == std::errc() && stop == end) return id;
  }
  throw UsageError("--ablate takes LAYER.HEAD, as in 2.1, not '{}'.", text);
}

}  // namespace

fs::path model_folder(const fs::path& path) {
  for (const fs::path& folder : {path, path / "model"}) {
    if (kind_of(folder) == PathKind::model) return folder;
  }
  throw UserError(
      "there is no model at {}, which would have a {}. Give a model folder, a checkpoint, or a run "
      "that has saved one.",
      path.string(), kWeightsFile);
}

Tokenizer load_tokenizer(const fs::path& path) {
  if (kind_of(path) == PathKind::prepared) return Tokenizer::load(path / "tokenizer");
  const bool is_bare = kind_of(path) == PathKind::text && fs::exists(path / kTokenizerFiles.back());
  return Tokenizer::load(is_bare ? path : model_folder(path));
}

Model Model::load(const fs::path& path, const MachineSettings& settings, const Strings& ablated) {
  const Machine machine = find_machine(settings);
  const fs::path folder = model_folder(path);
  const SavedModel saved = load_model(folder);
  Model model{saved.gpt,
              Tokenizer::load(folder),
              saved.step,
              {machine.backend.in_float32()},
              saved.diacritics_per_letter};
  if (model.tokenizer.fingerprint() != saved.tokenizer_fingerprint) {
    throw UserError(
        "the tokenizer in {} is not the one that its weights were trained with. Copy "
        "the whole model folder again.",
        folder.string());
  }
  if (model.tokenizer.vocab_size() != saved.gpt->config().vocab_size) {
    throw UserError(
        "the model in {0} has {1} embeddings for {2} pieces, as when tokens are added in "
        "transformers. Intibah cannot use added tokens. Call resize_token_embeddings({2}) there, "
        "and save it again.",
        folder.string(), saved.gpt->config().vocab_size, model.tokenizer.vocab_size());
  }
  model.gpt->to(machine.device);
  note_changes(model.gpt->arithmetic());
  for (const std::string& name : ablated) {
    model.options.ablated.push_back(parse_head(name));
    model.check(model.options.ablated.back());
  }
  return model;
}

void Model::save(const fs::path& folder, int64_t at_step, torch::ScalarType type) const {
  tokenizer.save(folder, gpt->config().context);
  save_model(folder, {gpt, tokenizer.fingerprint(), at_step, diacritics_per_letter}, type);
}

NormalizerSettings Model::reading() const {
  NormalizerSettings settings = tokenizer.normalizer();
  if (diacritics_per_letter.value_or(kVocalised) < kVocalised) settings.strip_diacritics = true;
  return settings;
}

std::optional<std::string> Model::note_on_diacritics(std::string_view text) const {
  const double typed = intibah::diacritics_per_letter(normalize(text));
  if (typed > 0 && reading().strip_diacritics)
    return "The model has seen hardly any vowel marks, so it reads the text without them.";
  if (typed >= kVocalised && !diacritics_per_letter)
    return "The model does not record whether it learnt vowel marks. If it did not, leave them "
           "out.";
  return std::nullopt;
}

TokenIds Model::encode(std::string_view text) const {
  TokenIds ids = tokenizer.encode(as_read(text));
  ids.insert(ids.begin(), kStartToken);
  return ids;
}

Prompt Model::prompt(std::string_view text) const {
  // Any number of spaces at the end, of any kind, count as one plain space.
  const std::string read = as_read(text);
  size_t end = 0;
  for (size_t at = 0; at < read.size();) {
    if (u_charType(next_character(read, at)) != U_SPACE_SEPARATOR) end = at;
  }
  Prompt prompt{encode(end < read.size() ? read.substr(0, end) + ' ' : read)};
  if (tokenizer.piece(prompt.ids.back()).text != " ") return prompt;
  prompt.ids.pop_back();
  for (TokenId id = 0; id < tokenizer.vocab_size(); ++id) {
    const Piece& piece = tokenizer.piece(id);
    if (piece.type != PieceType::normal || !piece.text.starts_with(' '))
      prompt.banned_first.push_back(id);
  }
  return prompt;
}

void check_head(HeadId id, int64_t layers, int64_t heads) {
  if (id.layer < 0 || id.layer >= layers || id.head < 0 || id.head >= heads) {
    throw UsageError("there is no head {}.{}: the layers are 0 to {}, and the heads 0 to {}.",
                     id.layer, id.head, layers - 1, heads - 1);
  }
}

Strings Model::samples(const Strings& prompts, int64_t tokens) const {
  SamplingSettings settings{.max_tokens = 3 * tokens, .enough_tokens = tokens};
  Strings texts;
  for (const std::string& start : prompts) {
    texts.push_back(start + draw_sample(*this, prompt(start), settings, {}, [](auto) {}).text);
    ++settings.seed;
  }
  return texts;
}

Sample draw_sample(const Model& model, const Prompt& prompt, const SamplingSettings& settings,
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
  for (const TokenId id : prompt.ids) decoder.push(id);
  if (!prompt.banned_first.empty()) decoder.drop_next_space();  // The prompt's text has it.
  TokenIds ids;
  bool has_enough = false;
  generate(*model.gpt, prompt, settings, model.options, [&](TokenId id) {
    if (!ids.empty() && std::ssize(ids) >= settings.enough_tokens) {
      // Only the token after a full stop shows that a sentence has ended there.
      const Piece& next = model.tokenizer.piece(id);
      has_enough = next.text == "\n" || is_sentence_break(model.tokenizer.piece(ids.back()), next);
      if (has_enough) return false;
    }
    ids.push_back(id);
    if (id == kStartToken) add(decoder.flush() + "\n\n");
    add(decoder.push(id));
    return cut == std::string::npos;
  });
  add(decoder.flush());
  const bool stopped = cut != std::string::npos;
  if (stopped) text.resize(cut);
  write(std::string_view(text).substr(written));
  const bool full = has_enough || std::ssize(ids) == settings.max_tokens;
  return {text, ids, stopped ? Finish::stop : full ? Finish::length : Finish::end};
}

}  // namespace intibah
