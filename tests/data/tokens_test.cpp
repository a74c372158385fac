#include "data/tokens.h"

#include <random>

#include "tests/scratch.h"

namespace intibah {
namespace {

std::string encode(const TokenIds& ids, int64_t vocab_size) {
  const Scratch scratch;
  TokenWriter writer(scratch / "ids", vocab_size, 77);
  writer.append(ids, 5'000'000'000);
  writer.commit();
  return read_file(scratch / "ids");
}

TEST(TokenFile, ReturnsWhatWasWrittenAtBothIdWidths) {
  std::mt19937 random(1);
  const Scratch scratch;
  for (const TokenId vocab_size : {300, 65536, 65537, 1000000}) {
    TokenIds ids{vocab_size - 1};
    for (int i = 0; i < 1000; ++i) ids.push_back(static_cast<TokenId>(random() % vocab_size));
    const TokenFile file(scratch.write("ids", encode(ids, vocab_size)));
    ASSERT_EQ(file.size(), std::ssize(ids));
    for (int64_t i = 0; i < file.size(); ++i) ASSERT_EQ(file[i], ids[i]);
    EXPECT_EQ(file.header().id_bytes, vocab_size > 65536 ? 4U : 2U);
    EXPECT_EQ(file.header().text_bytes, 5'000'000'000);
    EXPECT_EQ(file.header().tokenizer_fingerprint, 77U);
  }
}

TEST(TokenFile, RefusesEveryCutAndEveryFlippedBit) {
  const std::string sound = encode({1, 5, 299, 7, 0}, 300);
  for (size_t at = 0; at < sound.size(); ++at) {
    EXPECT_THAT([&] { parse_token_file(sound.substr(0, at), "ids"); }, refuses("ids is damaged"));
    for (int bit = 0; bit < 8; ++bit) {
      std::string damaged = sound;
      damaged[at] = static_cast<char>(damaged[at] ^ (1 << bit));
      EXPECT_THROW(parse_token_file(damaged, "ids"), UserError) << at;
    }
  }
}

TEST(TokenFile, RefusesAVersionFromTheFuture) {
  std::string bytes = encode({1}, 300);
  bytes[8] = 99;
  EXPECT_THAT([&] { parse_token_file(bytes, "ids"); }, refuses("version 99"));
}

}  // namespace
}  // namespace intibah
