#include "inspect/why.h"

#include <absl/strings/ascii.h>

namespace intibah {
namespace {

constexpr int64_t kLongestQuestion = 512;  // In tokens. The model runs again for every word.

// Pieces are numbered as they were learnt, so the first are the commonest.
constexpr int64_t kCommonPieces = 8000;

}  // namespace

StandIns::StandIns(const Model& model) {
  const Tensor embeddings = model.gpt->embeddings().input.detach();
  average = embeddings.slice(0, 0, kCommonPieces).mean(0);

  std::unordered_map<std::string_view, TokenId> ids;
  for (TokenId id = 0; id < model.tokenizer.vocab_size(); ++id)
    ids[model.tokenizer.piece(id).text] = id;
  constexpr size_t kShortestStem = 7;  // In bytes: a space and three letters, or four letters.
  TokenIds masculine, feminine;
  for (TokenId id = 0; id < std::min(kCommonPieces, model.tokenizer.vocab_size()); ++id) {
    const std::string& text = model.tokenizer.piece(id).text;
    if (text.size() < kShortestStem || !ids.contains(text + "ة")) continue;
    masculine.push_back(id);
    feminine.push_back(ids.at(text + "ة"));
  }
  gender_axis = torch::zeros_like(average);
  gender_middle = torch::zeros_like(average);
  if (masculine.empty()) return;
  const auto mean_of = [&](const TokenIds& some) {
    return torch::embedding(embeddings, as_batch(some, *model.gpt)[0]).mean(0);
  };
  const Tensor difference = mean_of(feminine) - mean_of(masculine);
  gender_axis = difference / difference.norm().clamp_min(1e-30);
  gender_middle = (mean_of(feminine) + mean_of(masculine)) / 2;
}

Tensor StandIns::with_other_gender(const Tensor& rows) const {
  const Tensor distances = (rows - gender_middle).mv(gender_axis);
  return rows - 2 * distances.outer(gender_axis);
}

WordChoice::WordChoice(const Model& model, std::string_view text, std::string_view word,
                       const std::optional<std::string>& rival)
    : model_(model) {
  const Tokenizer& tokenizer = model.tokenizer;
  text_ = model.prompt(text).ids;
  while (tokenizer.piece(text_.back()).text == " ") text_.pop_back();
  const std::vector<Word> words = show_tokens(text_, tokenizer).words;
  earlier_words_.assign(words.begin() + 1, words.end());

  const bool opens_line = text_.size() == 1 || tokenizer.piece(text_.back()).text == "\n";
  const int64_t most = std::min(model.gpt->config().context, kLongestQuestion);
  for (const std::string& typed :
       rival ? Strings{std::string(word), *rival} : Strings{std::string(word)}) {
    const std::string name(absl::StripAsciiWhitespace(model.as_read(typed)));
    if (name.empty() || is_word_boundary({.text = name}))
      throw UsageError("a word begins with a letter or a digit, and \"{}\" does not.", typed);
    names_.push_back(name);
    words_.push_back(
        tokenizer.encode(opens_line ? name : ' ' + name, make_word_cache(1), opens_line));
    if (const int64_t length = text_.size() + words_.back().size(); length > most) {
      throw UserError(
          "the text and the word make {} tokens, and the limit is {}. Shorten the text.", length,
          most);
    }
  }
  if (rival && names_[0] == names_[1])
    throw UsageError("the model reads the word and its rival alike. Give two different words.");

  std::vector<int32_t> boundaries(tokenizer.vocab_size());
  for (TokenId id = 0; id < tokenizer.vocab_size(); ++id)
    boundaries[id] = is_word_boundary(tokenizer.piece(id)) ? 1 : 0;
  boundaries_ = torch::tensor(boundaries).to(model.gpt->device(), torch::kBool);
}

Tensor WordChoice::embeddings_of(const TokenIds& ids) const {
  return torch::embedding(model_.gpt->embeddings().input.detach(), as_batch(ids, *model_.gpt)[0]);
}

// The chance of the word's pieces and of a boundary after them, given the boundary before them
// (Pimentel and Meister, 2024). Without the ending, الجديد would also count the start of الجديدة.
double WordChoice::log_probability(const Tensor& text, const TokenIds& word,
                                   ForwardOptions options) const {
  const torch::NoGradGuard no_autograd;
  const Gpt& gpt = *model_.gpt;
  const Tensor rows = torch::cat({text, embeddings_of(word)});
  const int64_t length = rows.size(0);
  if (options.hidden_keys.defined())
    options.hidden_keys = options.hidden_keys.slice(0, 0, length).slice(1, 0, length);
  const Tensor each_row = torch::arange(length, gpt.device()).unsqueeze(0);
  const Tensor states = gpt.hidden_states(each_row, rows, options)[0];
  const Tensor next =  // [pieces + 1, V]
      gpt.logits_of(states.slice(0, std::ssize(text_) - 1), options).log_softmax(1);
  const Tensor boundary = next.masked_fill(~boundaries_, -INFINITY).logsumexp(1);
  Tensor total = boundary[-1];
  for (int64_t i = 0; i < std::ssize(word); ++i) total = total + next[i][word[i]];
  if (is_word_boundary(model_.tokenizer.piece(word[0]))) total = total - boundary[0];
  return total.item<double>();
}

std::vector<double> WordChoice::log_probabilities(const ForwardOptions& options) const {
  std::vector<double> all;
  all.reserve(words_.size());
  for (const TokenIds& word : words_)
    all.push_back(log_probability(embeddings_of(text_), word, options));
  return all;
}

double WordChoice::margin_after(const Tensor& text, const ForwardOptions& options) const {
  const double of_rival = words_.size() > 1 ? log_probability(text, words_[1], options) : 0;
  return log_probability(text, words_[0], options) - of_rival;
}

double WordChoice::margin(const ForwardOptions& options) const {
  return margin_after(embeddings_of(text_), options);
}

double WordChoice::margin_hiding(size_t begin, size_t end) const {
  ForwardOptions options = model_.options;
  options.hidden_keys = torch::zeros({kLongestQuestion, kLongestQuestion}, boundaries_.options());
  options.hidden_keys.slice(0, last_word_begin()).slice(1, begin, end).fill_(true);
  return margin(options);
}

double WordChoice::margin_without(const Word& word, const StandIns& stand_ins) const {
  const Tensor text = embeddings_of(text_);
  const auto margin_with = [&](const Tensor& stand_in) {
    const Tensor changed = text.clone();
    changed.slice(0, word.begin, word.end).copy_(stand_in);
    return margin_after(changed, model_.options);
  };
  const double hidden = margin_hiding(word.begin, word.end);
  const double blank = margin_with(stand_ins.average);
  // A test that can change nothing would halve every effect.
  if (!stand_ins.has_gender_axis()) return (2 * hidden + blank) / 3;
  const double turned =
      margin_with(stand_ins.with_other_gender(text.slice(0, word.begin, word.end)));
  // Of the weights that were tried, these most often named the noun that a swap finds.
  return (2 * hidden + blank + 3 * turned) / 6;
}

double WordChoice::margin_without(HeadId head) const {
  ForwardOptions options = model_.options;
  options.ablated.push_back(head);
  return margin(options);
}

double WordChoice::prior_margin() const {
  const auto rival = names_.size() > 1 ? std::optional(names_[1]) : std::nullopt;
  return WordChoice(model_, "", names_[0], rival).margin(model_.options);
}

Explanation explain_choice(const WordChoice& choice, const std::function<void(double)>& progress) {
  const Model& model = choice.model();
  const ModelConfig& config = model.gpt->config();
  const std::vector<Word>& words = choice.earlier_words();
  const std::vector<double> logs = choice.log_probabilities(model.options);
  const double margin = logs.size() > 1 ? logs[0] - logs[1] : logs[0];
  const bool has_all_heads = model.options.ablated.empty();
  Explanation result{
      .log_probabilities = logs,
      .margin = margin,
      .prior_margin = choice.prior_margin(),
      .last_word_margin = choice.last_word_margin(),
      .margin_with_all_heads = has_all_heads ? margin : choice.margin({model.options.backend})};
  const int64_t all_heads = config.layers * config.heads;
  const auto record = [&](std::vector<double>& effects, double margin_without) {
    effects.push_back(result.margin - margin_without);
    progress(1.0 * (result.word_effects.size() + result.head_effects.size()) /
             (words.size() + all_heads));
  };
  const StandIns stand_ins(model);
  for (const Word& word : words)
    record(result.word_effects, choice.margin_without(word, stand_ins));
  for (int64_t n = 0; n < all_heads; ++n)
    record(result.head_effects, choice.margin_without(config.head_at(n)));
  return result;
}

}  // namespace intibah
