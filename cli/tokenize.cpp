#include "base/json.h"
#include "cli/commands.h"
#include "inspect/labels.h"
#include "model/model.h"

namespace intibah {

int tokenize_command(CommandLine& line) {
  std::string path, raw;
  bool json = false;
  line.add_model(path);
  line.add({"text", "The text to cut up", raw, "STRING"}, Use::required_once);
  line.add_json(json);
  line.parse();
  const Tokenizer tokenizer = load_tokenizer(path);
  const std::string normalized = tokenizer.normalize(raw);
  const TokenIds ids = tokenizer.encode(normalized);
  if (json) {
    Strings pieces;
    for (const TokenId id : ids) pieces.push_back(tokenizer.piece(id).name);
    print(json_line({{"normalized", normalized}, {"ids", ids}, {"pieces", pieces}}));
    return 0;
  }
  print(normalized + '\n');
  const ShownText shown = show_tokens(ids, tokenizer);
  for (size_t i = 0; i < ids.size(); ++i) {
    print(std::format("{:6}  {}\n", ids[i], label_with_space(shown.tokens[i])));
  }
  return 0;
}

}  // namespace intibah
