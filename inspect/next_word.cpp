#include "inspect/next_word.h"

#include <absl/strings/ascii.h>

namespace intibah {
namespace {

constexpr int64_t kLongestWord = 16;  // In pieces.
// An untrained model finds very many spellings about as likely, so the search must give up.
constexpr double kLeastProbability = 1e-3;

}  // namespace

bool is_space_boundary(const Piece& piece) {
  return piece.name == "<s>" || absl::ascii_isspace(piece.text[0]);
}

NextWordFinder::NextWordFinder(const Model& model)
    : model_(model), cache_(model.gpt->config(), model.gpt->device()) {
  std::vector<int32_t> boundaries, spaceless;
  for (TokenId id = 0; id < model.tokenizer.vocab_size(); ++id) {
    const Piece& piece = model.tokenizer.piece(id);
    boundaries.push_back(is_space_boundary(piece) ? 1 : 0);
    spaceless.push_back(piece.text.starts_with(' ') ? 0 : 1);
  }
  boundaries_ = torch::tensor(boundaries).to(torch::kBool);
  spaceless_ = torch::tensor(spaceless).to(torch::kBool);
}

// [V], on the CPU. It adds the ids to the cache.
Tensor NextWordFinder::log_probabilities_after(std::span<const TokenId> ids) {
  ForwardOptions options = model_.options;
  options.cache = &cache_;
  return model_.gpt->last_logits(as_batch(ids, *model_.gpt), options)[0].cpu().log_softmax(0);
}

// Tries the pieces that may follow word_, the likeliest first. `next` has their log-probabilities.
void NextWordFinder::search(const Tensor& next, const Tensor& ruled_out, double log_probability) {
  const bool has_letters = !absl::StripAsciiWhitespace(model_.tokenizer.decode(word_)).empty();
  const double ended = log_probability + next.exp().mul(boundaries_).sum().log().item<double>();
  if (has_letters && ended > best_) {
    best_ = ended;
    best_word_ = word_;
  }
  if (std::ssize(word_) == kLongestWord || cache_.length == model_.gpt->config().context) return;

  const Tensor untried = next.masked_fill(ruled_out, -INFINITY);
  const std::span scores(untried.data_ptr<float>(), untried.numel());
  for (bool is_first = true;; is_first = false) {
    const TokenId id = std::ranges::max_element(scores) - scores.begin();
    const double longer = log_probability + scores[id];
    if (longer <= best_ || (!is_first && longer < std::log(kLeastProbability))) return;
    scores[id] = -INFINITY;
    word_.push_back(id);
    search(log_probabilities_after({&id, 1}), boundaries_, longer);
    word_.pop_back();
    --cache_.length;
  }
}

std::string NextWordFinder::likeliest_after(std::span<const TokenId> text) {
  const torch::InferenceMode no_autograd;
  // The word needs room in the context. A long text moves on by half a context at a time.
  const int64_t context = model_.gpt->config().context;
  const int64_t room = context - std::min(kLongestWord, context / 4), shift = (room + 1) / 2;
  while (std::ssize(text) > room) text = text.subspan(shift);

  const auto all_but_last = text.first(text.size() - 1);
  cache_.length = std::ranges::mismatch(cached_, all_but_last).in1 - cached_.begin();
  const Tensor next = log_probabilities_after(text.subspan(cache_.length));
  cached_.assign(text.begin(), text.end());

  best_ = -INFINITY;
  best_word_.clear();
  const Tokenizer& tokenizer = model_.tokenizer;
  const std::string& last = tokenizer.piece(text.back()).text;
  const bool opens_line = last.empty() || last == "\n";
  const bool needs_space = opens_line ? tokenizer.has_space_prefix() : last != "\t";
  search(next, needs_space ? spaceless_ : boundaries_, 0);
  return std::string(absl::StripAsciiWhitespace(tokenizer.decode(best_word_)));
}

}  // namespace intibah
