#include <nlohmann/json.hpp>
#include <ranges>

#include "model/model.h"
#include "tests/scratch.h"

namespace intibah {
namespace {

// Reads a GGUF file by its specification, and so without any of the writer's code.
struct GgufReader {
  explicit GgufReader(std::string content) : bytes(std::move(content)) {
    EXPECT_EQ(take<uint32_t>(), 0x46554747) << "GGUF";
    EXPECT_EQ(take<uint32_t>(), 3);
    const auto tensor_count = take<uint64_t>(), setting_count = take<uint64_t>();
    for (uint64_t i = 0; i < setting_count; ++i) {
      const std::string key = text();
      settings[key] = value(take<uint32_t>());
    }
    for (uint64_t i = 0; i < tensor_count; ++i) {
      Entry& entry = tensors[text()];
      entry.shape.resize(take<uint32_t>());
      for (int64_t& size : entry.shape | std::views::reverse) size = take<int64_t>();
      entry.type = take<uint32_t>() == 1 ? torch::kHalf : torch::kFloat;
      entry.offset = take<uint64_t>();
    }
    at = (at + 31) / 32 * 32;
  }

  template <typename Number>
  Number take() {
    Number number;
    std::memcpy(&number, &bytes.at(std::exchange(at, at + sizeof number)), sizeof number);
    return number;
  }
  std::string text() {
    const auto size = take<uint64_t>();
    return bytes.substr(std::exchange(at, at + size), size);
  }
  nlohmann::json value(uint32_t type) {
    if (type == 4 || type == 5) return take<int32_t>();
    if (type == 6) return take<float>();
    if (type == 7) return take<bool>();
    if (type == 8) return text();
    const auto item_type = take<uint32_t>();
    std::vector<nlohmann::json> items(take<uint64_t>());
    for (auto& item : items) item = value(item_type);
    return items;
  }
  Tensor tensor(const std::string& name) {
    const Entry& entry = tensors.at(name);
    EXPECT_EQ(entry.offset % 32, 0);
    return torch::from_blob(&bytes.at(at + entry.offset), entry.shape, entry.type);
  }

  struct Entry {
    std::vector<int64_t> shape;
    torch::ScalarType type;
    uint64_t offset;
  };
  std::string bytes;
  size_t at = 0;
  nlohmann::json settings;
  std::map<std::string, Entry> tensors;
};

TEST(Gguf, HoldsTheShapeThePiecesAndTheVeryWeights) {
  const Model model = Model::load(SOURCE_DIR "/tests/fixtures/v1");
  GgufReader file(gguf_file(model, GgufType::f32));
  EXPECT_EQ(file.settings["general.architecture"], "qwen3");
  EXPECT_EQ(file.settings["qwen3.feed_forward_length"], 32);
  EXPECT_EQ(file.settings["qwen3.rope.freq_base"], 10000.0);
  EXPECT_EQ(file.settings["tokenizer.ggml.tokens"].size(), 330);
  EXPECT_EQ(file.settings["tokenizer.ggml.tokens"][1], "<|endoftext|>");
  const NamedTensors weights = named_weights(*model.gpt);
  EXPECT_EQ(file.tensors.size(), weights.size());
  EXPECT_TRUE(file.tensor("output.weight").equal(weights.at("lm_head.weight")));
  EXPECT_TRUE(file.tensor("blk.0.ffn_down.weight")
                  .equal(weights.at("model.layers.0.mlp.down_proj.weight")));
}

TEST(Gguf, HalvesOnlyTheMatricesAndOnlyIfTheyFit) {
  const Model model = Model::load(SOURCE_DIR "/tests/fixtures/v1");
  GgufReader file(gguf_file(model, GgufType::f16));
  const Tensor embeddings = named_weights(*model.gpt).at("model.embed_tokens.weight").detach();
  EXPECT_TRUE(file.tensor("token_embd.weight").equal(embeddings.to(torch::kHalf)));
  EXPECT_EQ(file.tensor("blk.0.attn_q_norm.weight").dtype(), torch::kFloat);
  embeddings[0][0] = 1e5;
  EXPECT_THAT([&] { gguf_file(model, GgufType::f16); }, refuses("16 bits"));
}

}  // namespace
}  // namespace intibah
