// A tokenizer on disk: sentencepiece's own model, and the two files that transformers reads.
#include <algorithm>
#include <array>
#include <unordered_map>

#include "base/hash.h"
#include "base/json.h"
#include "tokenizer/tokenizer.h"

namespace intibah {
namespace {

using nlohmann::json;

// Everything in tokenizer.json that doesn't depend on the vocabulary.
constexpr std::string_view kPipeline = R"({
  "version": "1.0",
  "pre_tokenizer": {"type": "Split", "pattern": {"Regex": "[\\n\\t]|▁[^▁\\n\\t]*"},
                    "behavior": "Isolated", "invert": false},
  "model": {"type": "BPE", "byte_fallback": true, "fuse_unk": true, "unk_token": "<unk>"},
  "post_processor": {
    "type": "TemplateProcessing",
    "single": [{"SpecialToken": {"id": "<s>", "type_id": 0}},
               {"Sequence": {"id": "A", "type_id": 0}}],
    "pair": [{"SpecialToken": {"id": "<s>", "type_id": 0}}, {"Sequence": {"id": "A", "type_id": 0}},
             {"SpecialToken": {"id": "<s>", "type_id": 1}}, {"Sequence": {"id": "B", "type_id": 1}}],
    "special_tokens": {"<s>": {"id": "<s>", "ids": [1], "tokens": ["<s>"]}}},
  "decoder": {"type": "Sequence", "decoders": [
    {"type": "Replace", "pattern": {"String": "▁"}, "content": " "},
    {"type": "ByteFallback"}, {"type": "Fuse"}]}
})";

// Any other class builds a pipeline of its own, and silently gives other ids. A text ends where the
// next one's <s> begins, so </s> is free to pad.
constexpr std::string_view kConfig = R"({
  "tokenizer_class": "PreTrainedTokenizerFast",
  "unk_token": "<unk>", "bos_token": "<s>", "eos_token": "<s>", "pad_token": "</s>",
  "padding_side": "left",
  "model_input_names": ["input_ids", "attention_mask"],
  "clean_up_tokenization_spaces": false
})";

// sentencepiece joins any two neighbours that spell a piece, so every split of a piece is a merge.
// Ids are already in order of rank.
json merges(const Tokenizer& tokenizer) {
  std::unordered_map<std::string_view, TokenId> learnt;
  for (TokenId id = 0; id < tokenizer.vocab_size(); ++id) {
    if (tokenizer.piece(id).type == PieceType::normal) learnt[tokenizer.piece(id).name] = id;
  }
  std::vector<std::array<TokenId, 3>> splits;  // Whole, left, right.
  for (const auto& [name, id] : learnt) {
    for (size_t at = 1; at < name.size(); ++at) {
      const auto left = learnt.find(name.substr(0, at));
      const auto right = learnt.find(name.substr(at));
      if (left != learnt.end() && right != learnt.end()) {
        splits.push_back({id, left->second, right->second});
      }
    }
  }
  std::ranges::sort(splits);
  json result = json::array();
  for (const auto& [whole, left, right] : splits) {
    result.push_back(json::array({tokenizer.piece(left).name, tokenizer.piece(right).name}));
  }
  return result;
}

json replacement(std::string_view pattern, std::string_view content) {
  return {{"type", "Replace"}, {"pattern", {{"Regex", pattern}}}, {"content", content}};
}

json normalizer_steps(const Tokenizer& tokenizer) {
  json steps;
  for (const auto& [pattern, content] : normalizer_rules(tokenizer.normalizer()))
    steps.push_back(replacement(pattern, content));
  steps.push_back({{"type", "NFC"}});
  if (tokenizer.has_space_prefix()) {
    // Each line gets a space, and an empty one loses it again.
    steps.push_back({{"type", "Prepend"}, {"prepend", " "}});
    steps.push_back(replacement("\n", "\n "));
    steps.push_back(replacement("^ $", ""));
  }
  steps.push_back({{"type", "Replace"}, {"pattern", {{"String", " "}}}, {"content", "▁"}});
  return {{"type", "Sequence"}, {"normalizers", steps}};
}

json pipeline(const Tokenizer& tokenizer) {
  json result = json::parse(kPipeline);
  result["normalizer"] = normalizer_steps(tokenizer);
  // The very first space stays, because `pipeline` decodes the new tokens without their prompt.
  if (tokenizer.has_space_prefix())
    result["decoder"]["decoders"].push_back(replacement("\n ", "\n"));
  result["model"]["merges"] = merges(tokenizer);
  for (TokenId id = 0; id < tokenizer.vocab_size(); ++id) {
    const Piece& piece = tokenizer.piece(id);
    result["model"]["vocab"][piece.name] = id;
    if (piece.type != PieceType::unknown && piece.type != PieceType::control) continue;
    json token{{"id", id}, {"content", piece.name}, {"special", true}};
    for (const char* key : {"single_word", "lstrip", "rstrip", "normalized"}) token[key] = false;
    result["added_tokens"].push_back(token);
  }
  return result;
}

std::vector<std::string> piece_names(const JsonFile& pipeline) {
  const auto ids = pipeline.get<std::map<std::string, size_t>>("model.vocab");
  std::vector<std::string> names(ids.size());
  for (const auto& [name, id] : ids) names.at(id) = name;
  return names;
}

// Text, because many JSON readers round a 64-bit number.
std::string seal(std::string_view model, NormalizerSettings settings) {
  const int flags = (settings.strip_diacritics ? 1 : 0) + (settings.tidies_punctuation ? 2 : 0);
  return std::format("{:016x}", mix(checksum(model), flags));
}

}  // namespace

void Tokenizer::save(const fs::path& folder, int64_t context) const {
  const std::string& model = serialized();
  json config = json::parse(kConfig);
  if (context > 0) config["model_max_length"] = context;
  config["intibah"] = {{"format_version", kFormatVersion},
                       {"strip_diacritics", settings_.strip_diacritics},
                       {"tidies_punctuation", settings_.tidies_punctuation},
                       {"space_prefix", has_space_prefix()},
                       {"checksum", seal(model, settings_)}};
  const auto [model_name, pipeline_name, config_name] = kTokenizerFiles;
  create_folder(folder);
  write_file(folder / model_name, model);
  if (pipeline_->empty()) *pipeline_ = pipeline(*this).dump() + '\n';
  write_file(folder / pipeline_name, *pipeline_);
  write_file(folder / config_name, config.dump(2) + '\n');
}

Tokenizer Tokenizer::load(const fs::path& folder) {
  const auto [model_name, pipeline_name, config_name] = kTokenizerFiles;
  const JsonFile config(folder / config_name,
                        "Only Intibah's own tokenizers open. Restore it from a copy.");
  check_format_version(config.get<int64_t>("intibah.format_version"), folder / config_name);
  // An earlier format version lacks some of these.
  const auto is_set = [&](const char* field) {
    return config.has(field) && config.get<bool>(field);
  };
  const NormalizerSettings settings{
      .strip_diacritics = config.get<bool>("intibah.strip_diacritics"),
      .tidies_punctuation = is_set("intibah.tidies_punctuation")};
  if (!fs::exists(folder / model_name)) {  // transformers saves a tokenizer without it.
    const JsonFile saved(folder / pipeline_name);
    try {
      return from_names(piece_names(saved), settings, is_set("intibah.space_prefix"));
    } catch (const std::logic_error&) {
      throw saved.fault("'model.vocab' is not a vocabulary of Intibah's");
    }
  }
  const std::string model = read_file(folder / model_name);
  if (config.get<std::string>("intibah.checksum") != seal(model, settings)) {
    throw UserError("{} is damaged, or does not belong with {}. Restore both from a copy.",
                    (folder / model_name).string(), (folder / config_name).string());
  }
  return {model, settings};
}

}  // namespace intibah
