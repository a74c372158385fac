// GGUF, version 3: settings by name, an index of tensors, and their numbers. All is little-endian.
#include "model/model.h"

namespace intibah {
namespace {

template <typename Value>
constexpr uint32_t kTypeCode = 8;  // A string.
template <>
constexpr uint32_t kTypeCode<uint32_t> = 4;
template <>
constexpr uint32_t kTypeCode<int32_t> = 5;
template <>
constexpr uint32_t kTypeCode<float> = 6;
template <>
constexpr uint32_t kTypeCode<bool> = 7;
constexpr uint32_t kArrayCode = 9;

struct Section {
  template <typename Value>
  void put(const Value& value) {
    if constexpr (std::is_arithmetic_v<Value>) {
      bytes.append(reinterpret_cast<const char*>(&value), sizeof(value));
    } else {
      put<uint64_t>(std::string_view(value).size());
      bytes += value;
    }
  }
  template <typename... Values>
  void entry(const Values&... values) {
    (put(values), ...);
    ++entries;
  }
  template <typename Value>
  void setting(std::string_view key, const Value& value) {
    entry(key, kTypeCode<Value>, value);
  }
  template <typename Value>
  void setting(std::string_view key, const std::vector<Value>& values) {
    entry(key, kArrayCode, kTypeCode<Value>, uint64_t{values.size()});
    for (const Value& value : values) put(value);
  }
  void align() { bytes.resize((bytes.size() + 31) / 32 * 32); }

  std::string bytes;
  uint64_t entries = 0;
};

Section describe(const Model& model, GgufType type) {
  const ModelConfig& config = model.gpt->config();
  Section out;
  out.setting("general.architecture", "qwen3");
  out.setting<uint32_t>("general.file_type", static_cast<uint32_t>(type));
  out.setting<uint32_t>("qwen3.context_length", config.context);
  out.setting<uint32_t>("qwen3.embedding_length", config.width);
  out.setting<uint32_t>("qwen3.block_count", config.layers);
  out.setting<uint32_t>("qwen3.feed_forward_length", config.feed_forward);
  out.setting<uint32_t>("qwen3.attention.head_count", config.heads);
  out.setting<uint32_t>("qwen3.attention.head_count_kv", config.heads);
  out.setting<float>("qwen3.attention.layer_norm_rms_epsilon", kNormEpsilon);
  out.setting<float>("qwen3.rope.freq_base", kRotaryBase);

  Strings names;
  std::vector<float> scores;
  std::vector<int32_t> types;
  for (TokenId id = 0; id < config.vocab_size; ++id) {
    const Piece& piece = model.tokenizer.piece(id);
    // llama.cpp knows an end token by its name. This is GPT-2's, which also opens a text.
    names.push_back(id == kStartToken ? "<|endoftext|>" : piece.name);
    scores.push_back(piece.score);
    types.push_back(static_cast<int32_t>(piece.type));
  }
  out.setting("tokenizer.ggml.model", "llama");
  out.setting("tokenizer.ggml.tokens", names);
  out.setting("tokenizer.ggml.scores", scores);
  out.setting("tokenizer.ggml.token_type", types);
  out.setting("tokenizer.ggml.add_space_prefix", model.tokenizer.has_space_prefix());
  out.setting("tokenizer.ggml.add_bos_token", true);
  out.setting<uint32_t>("tokenizer.ggml.bos_token_id", kStartToken);
  out.setting<uint32_t>("tokenizer.ggml.eos_token_id", kStartToken);
  return out;
}

std::string gguf_name(std::string name) {
  static constexpr std::array<std::pair<std::string_view, std::string_view>, 15> kRenamed{{
      {"model.embed_tokens", "token_embd"},
      {"model.norm", "output_norm"},
      {"lm_head", "output"},
      {"model.layers", "blk"},
      {"input_layernorm", "attn_norm"},
      {"post_attention_layernorm", "ffn_norm"},
      {"self_attn.q_proj", "attn_q"},
      {"self_attn.k_proj", "attn_k"},
      {"self_attn.v_proj", "attn_v"},
      {"self_attn.q_norm", "attn_q_norm"},
      {"self_attn.k_norm", "attn_k_norm"},
      {"self_attn.o_proj", "attn_output"},
      {"mlp.gate_proj", "ffn_gate"},
      {"mlp.up_proj", "ffn_up"},
      {"mlp.down_proj", "ffn_down"},
  }};
  for (const auto& [ours, theirs] : kRenamed) {
    if (const size_t at = name.find(ours); at != std::string::npos)
      name.replace(at, ours.size(), theirs);
  }
  return name;
}

}  // namespace

std::string gguf_file(const Model& model, GgufType type) {
  if (!model.gpt->is_standard()) {
    throw UserError(
        "llama.cpp would compute this model wrongly: {}. Only the default model, which is "
        "Qwen3, can be exported.",
        model.gpt->difference_from_standard());
  }
  Section index, data;
  for (const auto& [name, weights] : named_weights(*model.gpt)) {
    const bool half = type == GgufType::f16 && weights.dim() == 2;  // Gains must stay F32.
    const Tensor numbers = weights.detach().to(torch::kCPU, half ? torch::kHalf : torch::kFloat);
    if (!numbers.isfinite().all().item<bool>())
      throw UserError("{} does not fit in 16 bits. Use --dtype f32.", name);
    index.entry(gguf_name(name), static_cast<uint32_t>(weights.dim()));
    for (int64_t axis = weights.dim() - 1; axis >= 0; --axis)
      index.put<uint64_t>(weights.size(axis));
    index.put<uint32_t>(half ? 1 : 0);
    index.put<uint64_t>(data.bytes.size());
    data.bytes.append(static_cast<const char*>(numbers.data_ptr()), numbers.nbytes());
    data.align();
  }
  const Section settings = describe(model, type);
  Section header{"GGUF"};
  header.entry(uint32_t{3}, index.entries, settings.entries);
  header.bytes += settings.bytes + index.bytes;
  header.align();
  return header.bytes + data.bytes;
}

}  // namespace intibah
