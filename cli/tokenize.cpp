#include <nlohmann/json.hpp>

#include "cli/commands.h"
#include "cli/model.h"
#include "inspect/labels.h"

namespace intibah {

int tokenize_command(const CommandLine& line) {
  std::string path, raw;
  bool json = false;
  line.parse({model_option(path), text("text", raw, "STRING", "The text to cut up").required(),
              json_option(json)});
  const Tokenizer tokenizer = load_tokenizer(path);
  const std::string normalized = tokenizer.normalize(raw);
  const TokenIds ids = tokenizer.encode(normalized);
  if (json) {
    Strings pieces;
    for (const TokenId id : ids) pieces.push_back(tokenizer.piece(id).name);
    std::cout << nlohmann::ordered_json{{"normalized", normalized},
                                        {"ids", ids},
                                        {"pieces", pieces}}
              << '\n';
    return 0;
  }
  std::cout << normalized << '\n';
  const ShownText shown = show_tokens(ids, tokenizer);
  for (size_t i = 0; i < ids.size(); ++i) {
    std::cout << std::format("{:6}  {}\n", ids[i], shown.tokens[i].label);
  }
  return 0;
}

}  // namespace intibah
