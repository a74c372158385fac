// A piece holds the space before its word, so only the next piece shows that a word has ended. A
// word's probability therefore takes in the chance of a boundary after it, and leaves out that of
// the boundary before it (Pimentel and Meister, 2024).
#include "inspect/surprisal.h"

#include <absl/strings/ascii.h>

#include <numbers>

#include "base/terminal.h"
#include "inspect/next_word.h"
#include "model/score.h"

namespace intibah {

std::vector<ScoredDocument> score_words(const Model& model, std::vector<TokenIds> documents,
                                        int64_t stride) {
  const Tokenizer& tokenizer = model.tokenizer;
  const auto is_boundary = [&](TokenId id) { return is_space_boundary(tokenizer.piece(id)); };
  constexpr float kRuledOut = -1e4;
  std::vector<float> bias(tokenizer.vocab_size());
  for (TokenId id = 0; id < tokenizer.vocab_size(); ++id)
    bias[id] = is_boundary(id) ? 0 : kRuledOut;
  for (TokenIds& ids : documents) ids.push_back(kStartToken);  // It ends the last word.
  const auto plain =
      score_each(*model.gpt, documents, stride, model.options, progress_bar("Scoring"));
  // Where a boundary comes, this has log P(token | boundary), so the difference is log P(boundary).
  const auto given =
      score_each(*model.gpt, documents, stride, model.options, progress_bar("Ending words"),
                 torch::tensor(bias).to(model.gpt->device()));

  std::vector<ScoredDocument> scored(documents.size());
  NextWordFinder finder(model);
  auto progress = progress_bar("Finding the expected words");
  for (size_t n = 0; n < documents.size(); ++n) {
    const auto ids = std::span(documents[n]).subspan(1);
    scored[n].log_probabilities.assign(plain[n].begin(), plain[n].end() - 1);
    double nats = is_boundary(ids[0]) ? given[n][0] : plain[n][0];
    for (size_t begin = 0, at = 1; at < ids.size(); ++at) {
      // Line breaks and further spaces count towards the word after them.
      if (!is_boundary(ids[at]) || absl::ascii_isspace(tokenizer.piece(ids[at - 1]).text.back())) {
        nats += plain[n][at];
        continue;
      }
      nats += plain[n][at] - given[n][at];
      const std::string word = tokenizer.decode(ids.subspan(begin, at - begin));
      while (begin + 1 < at && is_boundary(ids[begin + 1])) ++begin;  // Past those line breaks.
      scored[n].words.push_back({std::string(absl::StripAsciiWhitespace(word)),
                                 -nats / std::numbers::ln2,
                                 finder.likeliest_after(std::span(documents[n]).first(begin + 1))});
      progress((n + 1.0 * at / ids.size()) / documents.size());
      nats = given[n][at];
      begin = at;
    }
  }
  return scored;
}

}  // namespace intibah
