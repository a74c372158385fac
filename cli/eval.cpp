#include <numbers>
#include <numeric>

#include "base/json.h"
#include "cli/commands.h"
#include "cli/results.h"
#include "experiment/learnt.h"
#include "experiment/scored_text.h"
#include "inspect/surprisal.h"
#include "model/score.h"

namespace intibah {
namespace {

void print_total(const Score& result, const EncodedText& text, bool json) {
  const double bits = result.nats / std::numbers::ln2;
  const nlohmann::ordered_json figures = {{"tokens", result.tokens},
                                          {"bytes", text.bytes},
                                          {"loss", result.loss()},
                                          {"perplexity", std::exp(result.loss())},
                                          {"bits_per_byte", bits / text.bytes},
                                          {"bits_per_character", bits / text.characters}};
  if (json) return print(json_line(figures));
  for (const auto& [name, value] : figures.items()) {
    print(
        std::format("{:20}{:.{}f}\n", name, value.get<double>(), value.is_number_float() ? 4 : 0));
  }
}

// What `eval` tells of each document.
struct Details {
  bool per_token = false, per_word = false, json = false;
  std::optional<WordCounts> counts;  // With `per_word`, if the run has its text.

  double unigram_surprisal(const std::string& word) const {
    return counts ? counts->unigram_surprisal(word) : NAN;
  }
};

std::string cell_of(double bits) { return std::isnan(bits) ? "" : std::format("{:.4f}", bits); }

double sum_of(const ScoredDocument& scored) {
  return std::accumulate(scored.log_probabilities.begin(), scored.log_probabilities.end(), 0.0);
}

void print_document(const Tokenizer& tokenizer, const TokenIds& ids, const ScoredDocument& scored,
                    const Origin& origin, const Details& details) {
  std::string text = tokenizer.decode(ids);
  const std::vector<float>& scores = scored.log_probabilities;
  const double sum = sum_of(scored), bits_per_byte = -sum / std::numbers::ln2 / text.size();
  if (details.json) {
    nlohmann::ordered_json row = {{"text", text},
                                  {"tokens", scores.size()},
                                  {"bytes", text.size()},
                                  {"log_probability", sum},
                                  {"bits_per_byte", bits_per_byte},
                                  {"row", origin.row},
                                  {"columns", nlohmann::ordered_json::object()}};
    for (const auto& [name, cell] : origin.columns) row["columns"][name] = cell;
    for (size_t i = 0; details.per_token && i < scores.size(); ++i)
      row["pieces"].push_back(tokenizer.piece(ids[i + 1]).name);
    if (details.per_token) row["log_probabilities"] = scores;
    for (const auto& [word, bits, expected] : scored.words) {
      row["words"].push_back({{"word", word}, {"surprisal", bits}, {"expected", expected}});
      if (details.counts)
        row["words"].back()["unigram_surprisal"] = details.unigram_surprisal(word);
    }
    return print(json_line(row));
  }
  std::ranges::replace(text, '\n', ' ');
  print(std::format("{:15.3f}{:15.3f}{:8}  {}\n", sum, bits_per_byte, scores.size(), text));
  for (const auto& [word, bits, expected] : scored.words) {
    const double unigram = details.unigram_surprisal(word);
    const std::string by_frequency =
        std::isnan(unigram) ? "" : std::format("{:.3f} by frequency", unigram);
    print(std::format("{:10.3f} bits{:>23}  {}  (expected {})\n", bits, by_frequency, word,
                      expected));
  }
  if (!details.per_token) return;
  const ShownText shown = show_tokens(ids, tokenizer);
  for (size_t i = 0; i < scores.size(); ++i)
    print(std::format("{:15.3f}{:25}{}\n", scores[i], "", label_with_space(shown.tokens[i + 1])));
}

Strings result_names(bool per_word) {
  return per_word ? Strings{"position", "word", "surprisal", "expected", "unigram_surprisal"}
                  : Strings{"text", "tokens", "log_probability", "bits_per_byte"};
}

void add_results(ResultsFile& file, const std::string& text, const ScoredDocument& scored,
                 const Origin& origin, const Details& details) {
  for (int64_t position = 0; const auto& [word, bits, expected] : scored.words) {
    file.add(origin, {std::to_string(++position), word, cell_of(bits), expected,
                      cell_of(details.unigram_surprisal(word))});
  }
  if (!scored.words.empty()) return;
  const double sum = sum_of(scored);
  file.add(origin,
           {text, std::to_string(scored.log_probabilities.size()), std::format("{:.4f}", sum),
            std::format("{:.4f}", -sum / std::numbers::ln2 / text.size())});
}

std::vector<ScoredDocument> score_documents(const Model& model,
                                            const std::vector<TokenIds>& documents, int64_t stride,
                                            bool per_word) {
  if (per_word) return score_words(model, documents, stride);
  std::vector<ScoredDocument> scored;
  for (auto& scores :
       score_each(*model.gpt, documents, stride, model.options, progress_bar("Scoring")))
    scored.push_back({std::move(scores)});
  return scored;
}

// `eval` measures the text as it is given, even where other commands would take its marks off.
void warn_of_vocalised_text(const Model& model, const std::vector<TokenIds>& documents) {
  if (!model.reading().strip_diacritics) return;
  const auto is_vocalised = [&](const TokenIds& ids) {
    return diacritics_per_letter(model.tokenizer.decode(ids)) >= kVocalised;
  };
  const int64_t count = std::ranges::count_if(documents, is_vocalised);
  if (count == 0) return;
  warn(
      "the model has seen hardly any vowel marks, and {} many. They are scored as given, so the "
      "marks weigh on the scores.",
      documents.size() == 1 ? "the text has"
                            : std::format("{} of {} documents have", count, documents.size()));
}

void note_documents_of_several_lines(const Model& model, const std::vector<TokenIds>& documents,
                                     const std::vector<Origin>& origins) {
  int64_t count = 0;
  for (size_t n = 0; n < documents.size(); ++n) {
    if (origins[n].is_plain_text &&
        model.tokenizer.decode(documents[n]).find('\n') != std::string::npos)
      ++count;
  }
  if (count == 0) return;
  note("{} To score each line, add --split-on line.",
       documents.size() == 1
           ? "All the text is one document."
           : std::format("{} of {} documents have several lines.", count, documents.size()));
}

}  // namespace

int eval_command(CommandLine& line) {
  std::string path, output;
  Strings paths, ablated;
  ReadSettings reading;
  MachineSettings machine;
  int64_t stride = 0;
  bool each = false, overwrite = false;
  Details details;
  line.add_model(path);
  line.add_text_to_score(paths);
  line.add({"each", "Score each document alone", each});
  line.add({"per-token", "The same, and each of its tokens", details.per_token});
  line.add({"per-word", "The same, and each word's surprisal in bits", details.per_word});
  line.add({"output", "Write a row for each document, or each word", output, "FILE.csv"},
           Use::once);
  line.add_overwrite(overwrite, "the file");
  line.add({"stride", "Tokens between windows [the context; half of it with --per-word]", stride, 1,
            kLargestSize});
  line.add_ablate(ablated);
  line.add_json(details.json);
  line.add_all(reading_settings(reading));
  line.add_machine(machine);
  line.parse();
  std::optional<ResultsFile> file;
  if (line.has("output")) file.emplace(output, "eval", overwrite, result_names(details.per_word));
  if (file && details.per_token && !details.json)
    throw UsageError("-o writes documents or words. For tokens, use --per-token with --json.");
  each |= details.per_token || details.per_word || file;
  reading.keeps_columns = each;
  const Model model = Model::load(path, machine, ablated);
  const int64_t context = model.gpt->config().context;
  if (stride > context) {
    throw UsageError("--stride {} would skip text: the model's context is {}.", stride, context);
  }
  // With windows that overlap, no word of a long text is scored without the words before it.
  if (stride == 0) stride = details.per_word ? (context + 1) / 2 : context;

  const EncodedText text =
      text_to_score(paths, reading, path, model.tokenizer, each ? Spaces::tidy : Spaces::keep);
  warn_of_vocalised_text(model, each ? text.documents() : std::vector<TokenIds>{text.ids});
  if (!each) {
    const auto windows = scoring_windows(std::ssize(text.ids), context, stride);
    const auto token_at = [&](int64_t index) { return text.ids[index]; };
    print_total(score(*model.gpt, windows, token_at, model.options, progress_bar("Scoring")), text,
                details.json);
    return 0;
  }
  const std::vector<TokenIds> documents = text.documents();
  if (!line.has("split-on")) note_documents_of_several_lines(model, documents, text.origins);
  const std::vector<ScoredDocument> scored =
      score_documents(model, documents, stride, details.per_word);
  if (details.per_word) details.counts = learnt_words(path);
  if (!details.json && !file) print("log-probability  bits per byte  tokens  text\n");
  for (size_t i = 0; i < documents.size(); ++i) {
    if (file)
      add_results(*file, model.tokenizer.decode(documents[i]), scored[i], text.origins[i], details);
    if (!file || details.json)
      print_document(model.tokenizer, documents[i], scored[i], text.origins[i], details);
  }
  if (file) file->write();
  return 0;
}

}  // namespace intibah
