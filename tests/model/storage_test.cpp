#include "model/storage.h"

#include "model/safetensors.h"
#include "tests/scratch.h"
#include "tests/tensors.h"

namespace intibah {
namespace {

TEST(Storage, EveryVariantComesBackExactlyAndOnlyTheStandardOneClaimsToBeQwen) {
  for (const ModelConfig& config : all_variants()) {
    const Scratch folder;
    const auto model = random_model(config);
    save_model(folder.path(), {model, UINT64_MAX, 12});
    const SavedModel loaded = load_model(folder.path());
    const Tensor ids = torch::randint(101, {1, 30});
    EXPECT_TRUE(loaded.gpt->logits(ids, {}).equal(model->logits(ids, {})));
    EXPECT_EQ(loaded.tokenizer_fingerprint, UINT64_MAX);
    EXPECT_EQ(loaded.step, 12);
    EXPECT_EQ(read_file(folder / "config.json").find("qwen3") != std::string::npos,
              config.positions == Positions::rotary && config.attention == AttentionKind::full);
  }
}

TEST(Storage, RefusesAConfigThatIsDamagedOrFromTheFuture) {
  const Scratch folder;
  save_model(folder.path(), {random_model()});
  const std::string good = read_file(folder / "config.json");
  for (const auto& [from, to, message] : std::vector<std::array<std::string, 3>>{
           {"\"format_version\": 3", "\"format_version\": 99", "Upgrade"},
           {"\"vocab_size\": 101", "\"vocab_size\": 200000", "cannot hold"},
           {"\"vocab_size\": 101", "\"vocab_size\": 100", "does not fit"},
           {"\"num_hidden_layers\": 2", "\"num_hidden_layers\": 1", "does not fit"},
           {"\"num_attention_heads\": 3", "\"num_attention_heads\": 0", "damaged"},
           {"\"num_attention_heads\": 3", "\"num_attention_heads\": 5", "head_dim"},
           {"10000", "500", "rope_theta"},
           {"{", R"({"hidden_act": "gelu",)", "'hidden_act' is \"gelu\""},
           {"{", R"({"rope_parameters": {"rope_theta": 500},)", "'rope_parameters.rope_theta'"},
           {"{", R"({"rope_scaling": {"factor": 2},)", "'rope_scaling'"},
           {"false", "true", "'tie_word_embeddings'"},
           {"\"hidden_size\": 30", "\"hidden_size\": \"30\"", "'hidden_size' is not a whole"},
           {"}", "", "damaged"}}) {
    folder.write("config.json", std::string(good).replace(good.find(from), from.size(), to));
    EXPECT_THAT([&] { load_model(folder.path()); }, refuses(message)) << to;
  }
}

TEST(Safetensors, NoCutAndNoFlippedBitYieldsOtherNumbers) {
  const Scratch folder;
  const NamedTensors saved{{"a", torch::randn({2, 3})}, {"b", torch::randn({5})}};
  save_tensors(folder / "file", saved, 3);
  const std::string good = read_file(folder / "file");
  for (size_t at = 0; at < good.size(); ++at) {
    EXPECT_THAT([&] { parse_safetensors(good.substr(0, at), "file"); }, refuses("damaged"));
    std::string flipped = good;
    flipped[at] = static_cast<char>(flipped[at] ^ (1 << mix(at, 0) % 8));
    Safetensors parsed;
    try {
      parsed = parse_safetensors(flipped, "file");
    } catch (const UserError&) {
      continue;
    }
    EXPECT_EQ(parsed.tensors.at("b").bytes, good.substr(good.size() - 20)) << at;
    EXPECT_EQ(parsed.tensors.at("a").bytes, good.substr(good.size() - 44, 24)) << at;
  }
}

TEST(Safetensors, ChecksSizesBeforeItTrustsThem) {
  for (const std::string entry :
       {R"("shape":[4611686018427387905],"data_offsets":[0,4])",
        R"("shape":[-1],"data_offsets":[0,4])", R"("shape":[1],"data_offsets":[4,0])",
        R"("shape":[1000000000],"data_offsets":[0,4000000000])"}) {
    const std::string header = R"({"a":{"dtype":"F32",)" + entry + "}}";
    const std::string file = static_cast<char>(header.size()) + std::string(7, 0) + header + "1234";
    EXPECT_THAT([&] { parse_safetensors(file, "file"); }, refuses("damaged")) << entry;
  }
}

}  // namespace
}  // namespace intibah
