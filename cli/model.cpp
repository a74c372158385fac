#include "cli/model.h"

#include <charconv>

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
    if (fs::exists(folder / "config.json") || fs::exists(folder / "model.safetensors"))
      return folder;
  }
  throw UserError(
      "there is no model at {}. Give a model folder, a checkpoint, or a run that has "
      "saved one.",
      path.string());
}

Tokenizer load_tokenizer(const fs::path& path) {
  if (fs::exists(path / "tokenizer.model")) return Tokenizer::load(path);
  return Tokenizer::load(fs::exists(path / "train.tokens") ? path / "tokenizer"
                                                           : model_folder(path));
}

Model Model::load(const fs::path& path, const MachineSettings& settings, const Strings& ablated) {
  const Machine machine = start_machine(settings);
  const fs::path folder = model_folder(path);
  const SavedModel saved = load_model(folder);
  Model model{saved.gpt, Tokenizer::load(folder), saved.step, {machine.backend}};
  if (model.tokenizer.fingerprint() != saved.tokenizer_fingerprint ||
      model.tokenizer.vocab_size() != saved.gpt->config().vocab_size) {
    throw UserError(
        "the tokenizer in {} is not the one that its weights were trained with. Copy "
        "the whole model folder again.",
        folder.string());
  }
  model.gpt->to(machine.device);
  for (const std::string& name : ablated)
    model.check(model.pass.ablated.emplace_back(parse_head(name)));
  return model;
}

TokenIds Model::encode(std::string_view text) const {
  TokenIds ids = tokenizer.encode(tokenizer.normalize(text));
  ids.insert(ids.begin(), kStartToken);
  return ids;
}

void Model::check(HeadId id) const {
  const ModelConfig& config = gpt->config();
  if (id.layer < 0 || id.layer >= config.layers || id.head < 0 || id.head >= config.heads) {
    throw UsageError("there is no head {}.{}: the layers are 0 to {}, and the heads 0 to {}.",
                     id.layer, id.head, config.layers - 1, config.heads - 1);
  }
}

Strings Model::samples(int64_t count, int64_t max_tokens) const {
  Strings texts;
  for (int64_t seed = 1; seed <= count; ++seed) {
    const SamplingSettings settings{.max_tokens = max_tokens, .seed = seed};
    texts.push_back(tokenizer.decode(generate(*gpt, {kStartToken}, settings, pass)));
  }
  return texts;
}

EncodedText encode_files(const Strings& paths, const ReadSettings& reading,
                         const Tokenizer& tokenizer) {
  EncodedText all;
  CorpusEncoder encoder(tokenizer, 1'000'000);
  read_documents(paths, reading, [&](const std::string& raw, const fs::path& /*file*/) {
    const std::string text = tokenizer.normalize(raw);
    if (text.empty()) return;
    const TokenIds ids = encoder.encode(text);
    all.ids.push_back(kStartToken);
    all.ids.insert(all.ids.end(), ids.begin(), ids.end());
    all.bytes += std::ssize(text);
    all.characters += std::ranges::count_if(text, [](char byte) { return (byte & 0xC0) != 0x80; });
  });
  if (all.ids.empty()) throw UserError("no text is left after normalisation. Give other text.");
  return all;
}

Option model_option(std::string& path) {
  return text("model", path, "MODEL", "A run, a checkpoint or a model folder")
      .positional()
      .required();
}

Option ablate_option(Strings& heads) {
  return list("ablate", heads, "LAYER.HEAD", "Switch this head off. Repeatable");
}

Options reading_options(ReadSettings& settings) {
  static constexpr std::array<std::string_view, 3> kSplits{"blank-line", "line", "file"};
  return {text("encoding", settings.encoding, "NAME", "Of files without a byte-order mark"),
          list("field", settings.fields, "NAME", "A table's text column. Repeatable [text]"),
          choice("split-on", settings.split_on, kSplits, "What ends a document in a text file")};
}

Options machine_options(MachineSettings& settings) {
  return {number("threads", settings.threads, 0, 1024, "CPU threads [one a core]"),
          choice("device", settings.device, names_of(settings.device), "Where to compute"),
          choice("kernels", settings.kernels, names_of(settings.kernels),
                 "The fast code or the plain formulas")};
}

Options sampling_options(SamplingSettings& settings) {
  return {
      number("temperature", settings.temperature, 0, 100, "0 always takes the likeliest token"),
      number("top-k", settings.top_k, 0, INT32_MAX, "Keep only this many of the likeliest tokens"),
      number("top-p", settings.top_p, 0, 1, "Keep the fewest tokens that hold this probability"),
      number("min-p", settings.min_p, 0, 1, "Drop tokens below this share of the likeliest"),
      number("repeat-penalty", settings.repeat_penalty, 0.01, 100,
             "Above 1, weakens recent tokens"),
      number("seed", settings.seed, 0, INT64_MAX, "The same seed gives the same text"),
      flag("ignore-end", settings.ignore_end, "Go on when the model ends its document")};
}

}  // namespace intibah
