#include "model/storage.h"

#include <nlohmann/json.hpp>

#include "base/error.h"
#include "model/fast/kernels/rows.h"
#include "model/safetensors.h"

namespace intibah {
namespace {

using nlohmann::json;

constexpr std::array<std::pair<const char*, int64_t ModelConfig::*>, 6> kSizes{{
    {"vocab_size", &ModelConfig::vocab_size},
    {"num_hidden_layers", &ModelConfig::layers},
    {"num_attention_heads", &ModelConfig::heads},
    {"hidden_size", &ModelConfig::width},
    {"intermediate_size", &ModelConfig::feed_forward},
    {"max_position_embeddings", &ModelConfig::context},
}};

json describe(const ModelConfig& config, uint64_t tokenizer_fingerprint) {
  // Another model type makes transformers refuse what it would compute wrongly.
  const bool standard = config.is_standard();
  json out = {{"model_type", standard ? "qwen3" : "intibah"},
              {"architectures", {standard ? "Qwen3ForCausalLM" : "IntibahForCausalLM"}},
              {"num_key_value_heads", config.heads},
              {"head_dim", config.head_size()},
              {"rms_norm_eps", 1e-6},
              {"rope_theta", kRotaryBase},
              {"tie_word_embeddings", false},
              {"bos_token_id", 1},
              {"eos_token_id", 1}};
  static_assert(kernels::kNormEpsilon == 1e-6F);
  for (const auto& [key, size] : kSizes) out[key] = config.*size;
  out["intibah"] = {{"format_version", kFormatVersion},
                    {"positions", name_of(config.positions)},
                    {"attention", name_of(config.attention)},
                    {"window", config.window},
                    {"tokenizer_fingerprint", std::to_string(tokenizer_fingerprint)}};
  return out;
}

template <typename Enum>
Enum choice(const json& name) {
  if (const auto value = value_named<Enum>(name.get<std::string>())) return *value;
  throw UsageError("{} is not a known setting.", name.dump());
}

std::pair<ModelConfig, uint64_t> read_config(const fs::path& path) try {
  const json in = json::parse(read_file(path));
  const json& own = in.at("intibah");
  check_format_version(own.at("format_version"), path);
  ModelConfig config{.positions = choice<Positions>(own.at("positions")),
                     .attention = choice<AttentionKind>(own.at("attention")),
                     .window = own.at("window")};
  for (const auto& [key, size] : kSizes) config.*size = in.at(key);
  config.check();
  const uint64_t fingerprint = json::parse(own.at("tokenizer_fingerprint").get<std::string>());
  const json expected = describe(config, fingerprint);
  for (const char* key : {"model_type", "head_dim", "rms_norm_eps", "rope_theta"}) {
    if (in.value(key, expected[key]) != expected[key]) {
      throw UsageError("{} is {}, not {}.", key, in[key].dump(), expected[key].dump());
    }
  }
  return {config, fingerprint};
} catch (const json::exception& error) {
  throw UserError("{} is damaged, or is not from Intibah: {}", path.string(), error.what());
} catch (const UsageError& error) {
  throw UserError("{} is damaged: {}", path.string(), error.what());
}

}  // namespace

void save_tensors(const fs::path& path, const NamedTensors& tensors, int64_t step) {
  Safetensors content{.step = step};
  Tensors on_cpu;
  for (const auto& [name, tensor] : tensors) {
    const Tensor& floats = on_cpu.emplace_back(tensor.detach().cpu().contiguous());
    content.tensors[name] = {floats.sizes().vec(),
                             {static_cast<const char*>(floats.data_ptr()), floats.nbytes()}};
  }
  write_safetensors(path, content);
}

int64_t load_tensors(const fs::path& path, const NamedTensors& tensors) {
  const MappedFile file(path);
  const Safetensors content = parse_safetensors(file.bytes(), path);
  for (const auto& [name, tensor] : tensors) {
    const auto stored = content.tensors.find(name);
    if (stored == content.tensors.end() || stored->second.shape != tensor.sizes()) {
      throw UserError("{} does not fit config.json: it has no {} of shape {}.", path.string(), name,
                      c10::str(tensor.sizes()));
    }
    const Tensor floats = torch::empty(tensor.sizes());  // The file's bytes may be unaligned.
    std::memcpy(floats.data_ptr(), stored->second.bytes.data(), floats.nbytes());
    tensor.detach().copy_(floats);
  }
  if (content.tensors.size() != tensors.size()) {
    throw UserError("{} does not fit config.json: it has {} tensors, not {}.", path.string(),
                    content.tensors.size(), tensors.size());
  }
  return content.step;
}

NamedTensors named_weights(const Gpt& model) {
  NamedTensors weights;
  for (const auto& item : model.named_parameters()) {
    weights[(item.key() == "lm_head" ? "" : "model.") + item.key() + ".weight"] = item.value();
  }
  return weights;
}

void save_model(const fs::path& folder, const SavedModel& model) {
  create_folder(folder);
  write_file(folder / "config.json",
             describe(model.gpt->config(), model.tokenizer_fingerprint).dump(2) + '\n');
  save_tensors(folder / "model.safetensors", named_weights(*model.gpt), model.step);
}

SavedModel load_model(const fs::path& folder) {
  const auto [config, fingerprint] = read_config(folder / "config.json");
  const fs::path weights = folder / "model.safetensors";
  // Checked first, so that a damaged config cannot ask for more memory than the file has bytes.
  if (const size_t size = MappedFile(weights).bytes().size();
      size / 4 < static_cast<size_t>(config.parameters())) {
    throw UserError(
        "{} is cut off, or config.json is damaged: {} bytes cannot hold {} weights. "
        "Copy the model again, or use another checkpoint.",
        weights.string(), size, config.parameters());
  }
  const auto gpt = std::make_shared<Gpt>(config);
  return {gpt, fingerprint, load_tensors(weights, named_weights(*gpt))};
}

}  // namespace intibah
