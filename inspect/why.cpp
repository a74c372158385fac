#include "inspect/why.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>

#include "model/operations.h"

namespace intibah {
namespace {

constexpr int64_t kLongestQuestion = 512;  // In tokens. The model runs again for every word.

}  // namespace

WordChoice::WordChoice(const Model& model, std::string_view text, std::string_view word,
                       const std::optional<std::string>& rival)
    : model_(model) {
  const Tokenizer& tokenizer = model.tokenizer;
  std::string start = tokenizer.normalize(text);
  start.erase(start.find_last_not_of(' ') + 1);
  text_ = model.encode(start);
  const std::vector<Word> words = show_tokens(text_, tokenizer).words;
  earlier_words_.assign(words.begin() + 1, words.end());

  const bool opens_line = start.empty() || start.ends_with('\n');
  const int64_t most = std::min(model.gpt->config().context, kLongestQuestion);
  for (const std::string& typed :
       rival ? Strings{std::string(word), *rival} : Strings{std::string(word)}) {
    const std::string name(absl::StripAsciiWhitespace(tokenizer.normalize(typed)));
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

// The chance of the word's pieces and of a boundary after them, given the boundary before them
// (Pimentel and Meister, 2024). Without the ending, الجديد would also count the start of الجديدة.
double WordChoice::log_probability(const TokenIds& word, ForwardOptions options) const {
  const torch::NoGradGuard no_autograd;
  const Gpt& gpt = *model_.gpt;
  TokenIds ids = text_;
  ids.insert(ids.end(), word.begin(), word.end());
  if (options.hidden_keys.defined())
    options.hidden_keys = options.hidden_keys.slice(0, 0, ids.size()).slice(1, 0, ids.size());
  const Tensor states = gpt.hidden_states(as_batch(ids, gpt), gpt.embeddings().input, options)[0];
  const Tensor next =  // [pieces + 1, V]
      linear(states.slice(0, std::ssize(text_) - 1), {gpt.embeddings().output}, options.backend)
          .log_softmax(1);
  const Tensor boundary = next.masked_fill(~boundaries_, -INFINITY).logsumexp(1);
  Tensor total = boundary[-1];
  for (int64_t i = 0; i < std::ssize(word); ++i) total = total + next[i][word[i]];
  if (is_word_boundary(model_.tokenizer.piece(word[0]))) total = total - boundary[0];
  return total.item<double>();
}

std::vector<double> WordChoice::log_probabilities(const ForwardOptions& options) const {
  std::vector<double> all;
  all.reserve(words_.size());
  for (const TokenIds& word : words_) all.push_back(log_probability(word, options));
  return all;
}

double WordChoice::margin(const ForwardOptions& options) const {
  const std::vector<double> all = log_probabilities(options);
  return all[0] - (all.size() > 1 ? all[1] : 0);
}

double WordChoice::margin_hiding(size_t begin, size_t end) const {
  ForwardOptions options = model_.options;
  options.hidden_keys = torch::zeros({kLongestQuestion, kLongestQuestion}, boundaries_.options());
  options.hidden_keys.slice(0, last_word_begin()).slice(1, begin, end).fill_(true);
  return margin(options);
}

Explanation explain_choice(const WordChoice& choice, const std::function<void(double)>& progress) {
  const Model& model = choice.model();
  const std::vector<Word>& words = choice.earlier_words();
  const int64_t heads = model.gpt->config().heads, all_heads = model.gpt->config().layers * heads;
  Explanation result{choice.log_probabilities(model.options), choice.margin(model.options),
                     choice.last_word_margin()};
  const auto record = [&](std::vector<double>& effects, double margin_without) {
    effects.push_back(result.margin - margin_without);
    progress(1.0 * (result.word_effects.size() + result.head_effects.size()) /
             (words.size() + all_heads));
  };
  for (const Word& word : words)
    record(result.word_effects, choice.margin_hiding(word.begin, word.end));
  for (int64_t n = 0; n < all_heads; ++n) {
    ForwardOptions options = model.options;
    options.ablated.push_back({n / heads, n % heads});
    record(result.head_effects, choice.margin(options));
  }
  return result;
}

std::vector<size_t> standing_out(std::span<const double> effects, double direction) {
  constexpr double kLeastEffect = 0.4;  // Nats. It changes the odds by half.
  double largest = 0;
  for (const double effect : effects) largest = std::max(largest, direction * effect);
  std::vector<size_t> leaders;
  for (size_t n = 0; n < effects.size(); ++n) {
    if (direction * effects[n] > largest * 2 / 3) leaders.push_back(n);
  }
  return largest >= kLeastEffect && leaders.size() <= 2 ? leaders : std::vector<size_t>();
}

std::string verdict(const WordChoice& choice, const Explanation& explanation) {
  const double margin = explanation.margin, alone = explanation.last_word_margin;
  const Strings& names = choice.names();
  const std::vector<Word>& words = choice.earlier_words();
  const bool has_rival = names.size() > 1, rival_wins = has_rival && margin < 0;
  const double direction = rival_wins ? -1 : 1, odds = std::exp(std::abs(margin));
  const auto clause = [&](const std::vector<double>& effects, const auto& name) {
    Strings leaders;
    for (const size_t n : standing_out(effects, direction)) leaders.push_back(name(n));
    if (leaders.empty()) return std::string("none stands out");
    return absl::StrJoin(leaders, " and ") +
           (leaders.size() > 1 ? " matter most" : " matters most");
  };
  const int64_t heads = choice.model().gpt->config().heads;
  const auto word_name = [&](size_t n) { return std::format("«{}»", words[n].label); };
  const auto head_name = [&](size_t n) { return std::format("{}.{}", n / heads, n % heads); };
  const auto is_smaller = [&](double effect) { return direction * effect < direction * alone; };
  const bool last_word_decides = has_rival && !words.empty() &&
                                 direction * alone > std::abs(margin) * 2 / 3 &&
                                 std::ranges::all_of(explanation.word_effects, is_smaller);
  return std::format(
      "{}: of the words, {}, and of the heads, {}.",
      has_rival
          ? std::format("The model prefers «{}» to «{}» by {:.{}f} to 1", names[rival_wins ? 1 : 0],
                        names[rival_wins ? 0 : 1], odds, odds < 10 ? 1 : 0)
          : std::format("The model gives «{}» a probability of {:.2g}", names[0], std::exp(margin)),
      last_word_decides ? word_name(words.size() - 1) + " is enough by itself"
                        : clause(explanation.word_effects, word_name),
      clause(explanation.head_effects, head_name));
}

}  // namespace intibah
