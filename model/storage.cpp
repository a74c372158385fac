#include "model/storage.h"

#include <charconv>

#include "base/json.h"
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

constexpr std::array kTypes{torch::kFloat, torch::kBFloat16, torch::kHalf};  // As in StoredType.

// Another model type than the standard one makes transformers refuse what it would compute wrongly.
json describe(const ModelConfig& config, bool standard) {
  json out = {{"model_type", standard ? "qwen3" : "intibah"},
              {"architectures", {standard ? "Qwen3ForCausalLM" : "IntibahForCausalLM"}},
              {"num_key_value_heads", config.heads},
              {"head_dim", config.head_size()},
              {"rms_norm_eps", 1e-6},
              {"rope_theta", kRotaryBase},
              {"tie_word_embeddings", false},
              {"bos_token_id", 1},
              {"eos_token_id", 1},
              {"pad_token_id", 2}};
  static_assert(kNormEpsilon == 1e-6F);
  for (const auto& [key, size] : kSizes) out[key] = config.*size;
  out["intibah"] = {{"format_version", kFormatVersion},
                    {"positions", name_of(config.positions)},
                    {"attention", name_of(config.attention)},
                    {"window", config.window}};
  for (const auto& [name, value] : config.options.unusual()) out["intibah"][name] = value;
  return out;
}

template <typename Enum>
Enum read_choice(const JsonFile& file, const std::string& field) {
  if (const auto value = value_named<Enum>(file.get<std::string>(field))) return *value;
  throw file.fault(std::format("'{}' is not one of {}", field, all_names<Enum>()));
}

// transformers would obey other values of these fields, so ignoring one would give other numbers.
void check_fixed_fields(const JsonFile& file, const ModelConfig& config) {
  json fixed = {{"hidden_act", "silu"},
                {"attention_bias", false},
                {"use_sliding_window", false},
                {"layer_types", std::vector<std::string>(config.layers, "full_attention")},
                {"partial_rotary_factor", 1},
                {"rope_scaling", nullptr},
                {"rope_parameters.rope_theta", kRotaryBase},
                {"rope_parameters.rope_type", "default"},
                {"rope_parameters.type", "default"},
                {"rope_parameters.partial_rotary_factor", 1}};
  const json written = describe(config, /*standard=*/true);
  if (file.get<std::string>("model_type") != "intibah") fixed["model_type"] = "qwen3";
  for (const char* field :
       {"head_dim", "num_key_value_heads", "rms_norm_eps", "rope_theta", "tie_word_embeddings"}) {
    fixed[field] = written[field];
  }
  for (const auto& [field, expected] : fixed.items()) {
    if (!file.has(field) || file.get<json>(field) == expected) continue;
    throw file.fault(std::format("'{}' is {:.60}, and Intibah computes only {:.60}", field,
                                 file.get<json>(field).dump(), expected.dump()));
  }
}

// Any key under `intibah` that is not one of the usual is an option that somebody has added.
ModelOptions read_options(const JsonFile& file, const fs::path& folder) {
  const Strings usual{"format_version",
                      "positions",
                      "attention",
                      "window",
                      "tokenizer_fingerprint",
                      "signature",
                      "diacritics_per_letter"};
  ModelOptions options;
  for (const auto& [name, value] : file.root().at("intibah").items()) {
    if (std::ranges::count(usual, name) > 0) continue;
    if (std::ranges::count(declared_options(), name, &OptionSpec::name) == 0) {
      throw UserError(
          "the model in {} has the option '{}', which this build lacks. Use the build that trained "
          "it.",
          folder.string(), name);
    }
    options.set(name, file.get<std::string>("intibah." + name));
  }
  return options;
}

}  // namespace

Arithmetic checked_arithmetic(const fs::path& folder, const StoredConfig& stored) {
  const Arithmetic found = probe_arithmetic(stored.shape);
  const Signature trained_with = stored.signature.value_or(stock_signature(stored.shape));
  if (is_same_arithmetic(trained_with, found.signature)) return found;
  if (stored.signature) {
    throw UserError(
        "the model in {} was trained with other formulas than this build has in model/. Undo "
        "the edit to open it, and give a new formula its own choice of an option.",
        folder.string());
  }
  throw UserError(
      "the model in {} was trained with the stock formulas, and this build has changed them. To "
      "use both, put the change behind an option, as docs/changing-the-model.md shows.",
      folder.string());
}

StoredConfig read_model_config(const fs::path& folder) {
  const JsonFile file(folder / kModelConfigFile,
                      "Only Intibah's own models open. Restore it from a copy.");
  check_format_version(file.get<int64_t>("intibah.format_version"), folder / kModelConfigFile);
  ModelConfig config{.positions = read_choice<Positions>(file, "intibah.positions"),
                     .attention = read_choice<AttentionKind>(file, "intibah.attention")};
  const auto read_size = [&](const char* field) {
    const auto size = file.get<int64_t>(field);
    if (size >= 1 && size <= kLargestSize) return size;
    throw file.fault(std::format("'{}' is {}, not from 1 to {}", field, size, kLargestSize));
  };
  config.window = read_size("intibah.window");
  for (const auto& [field, size] : kSizes) config.*size = read_size(field);
  try {
    config.check();
  } catch (const UsageError&) {
    throw file.fault("'num_attention_heads' does not fit 'hidden_size'");
  }
  check_fixed_fields(file, config);
  config.options = read_options(file, folder);

  const auto digits = file.get<std::string>("intibah.tokenizer_fingerprint");
  uint64_t fingerprint = 0;
  if (std::from_chars(digits.data(), digits.data() + digits.size(), fingerprint).ec !=
      std::errc()) {
    throw file.fault("'intibah.tokenizer_fingerprint' is not a number");
  }
  StoredConfig stored{config, fingerprint};
  if (file.has("intibah.diacritics_per_letter"))
    stored.diacritics_per_letter = file.get<double>("intibah.diacritics_per_letter");
  if (file.has("intibah.signature")) stored.signature = file.get<Signature>("intibah.signature");
  return stored;
}

void save_tensors(const fs::path& path, const NamedTensors& tensors, int64_t step,
                  torch::ScalarType type) {
  Safetensors content{.step = step};
  Tensors on_cpu;
  for (const auto& [name, tensor] : tensors) {
    const auto own_type = tensor.scalar_type() == torch::kHalf ? torch::kHalf : type;
    const auto stored_type =
        static_cast<StoredType>(std::ranges::find(kTypes, own_type) - kTypes.begin());
    const Tensor& numbers =
        on_cpu.emplace_back(tensor.detach().to(torch::kCPU, own_type).contiguous());
    content.tensors[name] = {numbers.sizes().vec(),
                             {static_cast<const char*>(numbers.data_ptr()), numbers.nbytes()},
                             stored_type};
  }
  write_safetensors(path, content);
}

int64_t load_tensors(const fs::path& path, const NamedTensors& tensors,
                     const std::function<void(NamedTensors&)>& migrate) {
  const MappedFile file(path);
  const Safetensors content = parse_safetensors(file.bytes(), path);
  NamedTensors stored;
  for (const auto& [name, tensor] : content.tensors) {
    // A copy, because the file's bytes may be unaligned.
    stored[name] = torch::empty(tensor.shape, kTypes.at(static_cast<size_t>(tensor.type)));
    std::memcpy(stored[name].data_ptr(), tensor.bytes.data(), tensor.bytes.size());
  }
  if (migrate) migrate(stored);
  for (const auto& [name, tensor] : tensors) {
    if (!stored.contains(name) || stored[name].sizes() != tensor.sizes()) {
      throw UserError("{} does not fit config.json: it has no {} of shape {}.", path.string(), name,
                      c10::str(tensor.sizes()));
    }
    tensor.detach().copy_(stored[name]);
  }
  if (stored.size() != tensors.size()) {
    throw UserError("{} does not fit config.json: it has {} tensors, not {}.", path.string(),
                    stored.size(), tensors.size());
  }
  return content.step;
}

NamedTensors named_weights(const Gpt& model) {
  model.embeddings();  // This brings them up to date.
  NamedTensors weights;
  for (const auto& item : model.named_parameters()) {
    weights[(item.key() == "lm_head" ? "" : "model.") + item.key() + ".weight"] = item.value();
  }
  return weights;
}

void save_model(const fs::path& folder, const SavedModel& model, torch::ScalarType type) {
  create_folder(folder);
  json config = describe(model.gpt->config(), model.gpt->is_standard());
  config["intibah"]["tokenizer_fingerprint"] = std::to_string(model.tokenizer_fingerprint);
  const Arithmetic& arithmetic = model.gpt->arithmetic();
  if (!arithmetic.is_stock) config["intibah"]["signature"] = arithmetic.signature;
  if (const auto diacritics = model.diacritics_per_letter)
    config["intibah"]["diacritics_per_letter"] = *diacritics;
  write_file(folder / kModelConfigFile, config.dump(2) + '\n');
  save_tensors(folder / kWeightsFile, named_weights(*model.gpt), model.step, type);
}

SavedModel load_model(const fs::path& folder) {
  const StoredConfig stored = read_model_config(folder);
  const ModelConfig& config = stored.shape;
  const fs::path weights = folder / kWeightsFile;
  // Checked first, so that a damaged config cannot ask for far more memory than the file has bytes.
  if (const size_t size = MappedFile(weights).bytes().size();
      size < static_cast<size_t>(config.parameters())) {
    throw UserError(
        "{} is cut off, or config.json is damaged: {} bytes cannot hold {} weights. "
        "Copy the model again, or use another checkpoint.",
        weights.string(), size, config.parameters());
  }
  const auto gpt = std::make_shared<Gpt>(config, /*seed=*/1, checked_arithmetic(folder, stored));
  const int64_t step = load_tensors(weights, named_weights(*gpt));
  return {gpt, stored.tokenizer_fingerprint, step, stored.diacritics_per_letter};
}

}  // namespace intibah
