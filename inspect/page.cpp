#include "inspect/page.h"

#include <absl/strings/str_join.h>

#include <set>

#include "base/json.h"
#include "inspect/examples.h"
#include "inspect/why.h"

namespace intibah {
namespace {

std::string source(const std::string& file) {
  return std::string(embedded_files().at("inspect/pages/" + file));
}

// Replaces each `import ... "./FILE";` with that file, once. Scripts then share a scope, so their
// top-level names must differ.
std::string bundle(const std::string& file, std::set<std::string>& included) {
  if (!included.insert(file).second) return "";
  const std::string code = '\n' + source(file);
  const char* keyword = file.ends_with(".css") ? "\n@import " : "\nimport ";
  std::string result;
  size_t done = 0;
  for (size_t at = 0; (at = code.find(keyword, done)) != std::string::npos;) {
    const size_t name = code.find("\"./", at) + 3, end = code.find("\";", name);
    result += code.substr(done, at - done) + bundle(code.substr(name, end - name), included);
    done = end + 2;
  }
  return result + code.substr(done);
}

constexpr double kLargestExactMegabytes = 20;  // Past this, embeddings take 8 bits.
// Room for the model that the plan gives a laptop's night: 6 × 384, with 131,072 pieces.
constexpr double kMaxLiveMegabytes = 170;

double megabytes(const ModelConfig& config, int embedding_bytes) {
  const int64_t embeddings = 2 * config.vocab_size * config.width;
  const double bytes =
      2.0 * (config.parameters() - embeddings) + 1.0 * embedding_bytes * embeddings;
  return bytes * 4 / 3 / 1e6;  // In base 64.
}

template <typename Whole>
nlohmann::json packed_matrix(const Tensor& weights) {
  const Tensor rows = weights.detach().cpu().reshape({-1, weights.size(-1)});
  const Tensor scales = rows.abs().amax(1, /*keepdim=*/true).clamp_min(1e-30) /
                        static_cast<double>(std::numeric_limits<Whole>::max());
  const Tensor whole = (rows / scales).round().to(c10::CppTypeToScalarType<Whole>());
  return {{"bits", 8 * sizeof(Whole)},
          {"scales", packed(std::span(scales.data_ptr<float>(), scales.numel()))},
          {"numbers", packed(std::span(whole.data_ptr<Whole>(), whole.numel()))}};
}

nlohmann::json packed_tokenizer(const Model& model) {
  const Tokenizer& tokenizer = model.tokenizer;
  nlohmann::json json = {{"space_prefix", tokenizer.has_space_prefix()},
                         {"strips_diacritics", model.reading().strip_diacritics},
                         {"diacritics", character_class(is_diacritic)},
                         {"joins_next", character_class(joins_next)},
                         {"joins_previous", character_class(joins_previous)},
                         {"transparent", character_class(is_transparent)}};
  for (const auto& [pattern, content] : normalizer_rules(model.reading()))
    json["rules"].push_back(nlohmann::json::array({pattern, content}));
  for (TokenId id = 0; id < tokenizer.vocab_size(); ++id)
    json["pieces"].push_back(tokenizer.piece(id).name);
  return json;
}

}  // namespace

std::string escape_xml(std::string_view text) {
  std::string result;
  for (const char byte : printable(text)) {
    const bool special = byte == '<' || byte == '>' || byte == '&';
    result += special ? std::format("&#{};", int{byte}) : std::string(1, byte);
  }
  return result;
}

std::string assemble_page(std::string_view name, std::string_view json) {
  const std::string stem(name);
  std::string page = source("shell.html");
  const auto fill = [&](std::string_view slot, const std::string& content) {
    page.replace(page.find(slot), slot.size(), content);
  };
  std::set<std::string> included;
  fill("<!-- style -->", "<style>" + bundle(stem + ".css", included) + "</style>");
  fill("<!-- body -->", source(stem + ".html"));
  fill("<!-- script -->",
       "<script type=\"module\">" + bundle(stem + ".js", included) + "</script>");

  std::string data = R"(<script id="data" type="application/json">)";
  for (const char byte : json) {
    data += byte == '<' ? "\\u003c" : std::string_view(&byte, 1);
  }
  fill("<!-- data -->", data + "</script>");
  return page;
}

nlohmann::json packed_model(const Gpt& model) {
  if (!can_run_in_page(model)) {
    throw UserError(
        "this page would run the model by the stock formulas, in inspect/pages/model.js, and its "
        "own are others. `why`, and `attention` with --text and without --live, work on any "
        "model.");
  }
  const ModelConfig& config = model.config();
  nlohmann::json json = {{"layers", config.layers},
                         {"heads", config.heads},
                         {"head_size", config.head_size()},
                         {"context", config.context},
                         {"positions", name_of(config.positions)},
                         {"attention", name_of(config.attention)},
                         {"window", config.shown_window()}};
  const bool needs_room = megabytes(config, 2) > kLargestExactMegabytes;
  for (const auto& parameter : model.named_parameters()) {
    const std::string& name = parameter.key();
    const bool rough = needs_room && (name == "embed_tokens" || name == "lm_head");
    json["weights"][name] = rough ? packed_matrix<int8_t>(parameter.value())
                                  : packed_matrix<int16_t>(parameter.value());
  }
  return json;
}

std::string live_page(const Model& model, const LiveOpening& opening, const LearntText& learnt) {
  const ModelConfig& config = model.gpt->config();
  if (const double size = megabytes(config, 1); size > kMaxLiveMegabytes) {
    throw UserError(
        "this model is too large for a live page: its {:.1f} million weights would take {:.0f} MB, "
        "and the limit is {} MB. Leave out --live for a page of one text, or train a smaller "
        "model.",
        config.parameters() / 1e6, size, kMaxLiveMegabytes);
  }
  nlohmann::json json = packed_model(*model.gpt);
  const AgreementReport agreement = find_agreement_head(model, read_pairs({kBuiltInPairs}));
  const std::vector<LiveExample> examples = live_examples(model, agreement, learnt.counts);
  const bool opens_example = !opening.text && !examples.empty();
  HeadId usual = agreement.leaders.empty() ? HeadId() : agreement.leaders[0];
  if (opens_example) usual = examples[0].head;

  const auto [average, gender_axis, gender_middle] = StandIns(model);
  json["weights"]["stand_ins"] =
      packed_matrix<int16_t>(torch::stack({average, gender_axis, gender_middle}));
  json["opening"] = opening_of({opening.head.value_or(usual), opening.words, opening.query});
  nlohmann::json& live = json["live"];
  live = {{"tokenizer", packed_tokenizer(model)},
          {"generated", learnt.has_generated_sentences},
          {"examples", nlohmann::json::array()},
          {"off", nlohmann::json::array()}};
  if (learnt.counts) live["known_words"] = absl::StrJoin(learnt.counts->known_words(), " ");
  if (opening.text) live["text"] = model.tokenizer.normalize(*opening.text);
  for (const HeadId head : agreement.leaders) live["agreement_heads"].push_back(head.name());
  for (const auto& [text, word, rival, head] : examples) {
    live["examples"].push_back(
        {{"text", text}, {"word", word}, {"rival", rival}, {"head", head.name()}});
  }
  for (const HeadId head : model.options.ablated) live["off"].push_back(head.name());
  return assemble_page("inspector", json.dump());
}

}  // namespace intibah
