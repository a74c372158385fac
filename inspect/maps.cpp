// Runs a model with the reference attention, and keeps what happened inside.
#include "inspect/maps.h"

#include "base/terminal.h"
#include "inspect/page.h"

namespace intibah {

Trace trace(const Gpt& model, std::span<const TokenId> ids, ForwardOptions options) {
  const torch::NoGradGuard no_autograd;
  Trace result;
  options.trace = &result.layers;
  result.logits = model.logits(as_batch(ids, model), options)[0];
  return result;
}

void trace_in_parts(const Gpt& model, std::span<const TokenId> ids, ForwardOptions options,
                    const std::function<void(const Trace&)>& visit) {
  constexpr size_t kQueries = 64;
  KvCache cache(model.config(), model.device());
  options.cache = &cache;
  for (size_t first = 0; first < ids.size(); first += kQueries) {
    visit(trace(model, ids.subspan(first, std::min(kQueries, ids.size() - first)), options));
  }
}

Snapshot take_snapshot(const Gpt& model, const Tokenizer& tokenizer, const TokenIds& ids,
                       const ForwardOptions& options, int64_t step, bool with_logits) {
  constexpr int64_t kPredictions = 5;
  const ModelConfig& config = model.config();
  const int64_t length = std::ssize(ids);
  Snapshot snapshot{
      .step = step,
      .weights = torch::zeros({config.layers, config.heads, length, length}),
      .qkv = torch::zeros({3, config.layers, config.heads, length, config.head_size()}),
      .ablated = torch::zeros({config.layers, config.heads}, torch::kBool),
      .logits = with_logits ? torch::empty({length, config.vocab_size}) : Tensor()};
  for (const auto [layer, head] : options.ablated) snapshot.ablated[layer][head] = true;
  trace_in_parts(model, ids, options, [&](const Trace& part) {
    const int64_t first = std::ssize(snapshot.predictions), end = first + part.logits.size(0);
    for (int64_t layer = 0; layer < config.layers; ++layer) {
      const AttentionStages& stages = part.layers[layer];
      snapshot.weights[layer].slice(1, first, end).slice(2, 0, end).copy_(stages.weights[0]);
      snapshot.qkv.select(1, layer)
          .slice(2, first, end)
          .copy_(torch::cat({stages.q, stages.k.slice(2, first), stages.v.slice(2, first)}));
    }
    for (const Tensor& logits : part.logits.to(torch::kCPU, torch::kFloat).unbind()) {
      if (with_logits) snapshot.logits[std::ssize(snapshot.predictions)] = logits;
      const auto [probabilities, tokens] = logits.softmax(-1).topk(kPredictions);
      auto& likeliest = snapshot.predictions.emplace_back();
      const auto before = std::span(ids).first(snapshot.predictions.size());
      for (int64_t rank = 0; rank < kPredictions; ++rank) {
        const auto next = tokens[rank].item<TokenId>();
        likeliest.push_back(
            {next, probabilities[rank].item<float>(), label_after(before, next, tokenizer)});
      }
    }
  });
  return snapshot;
}

Maps make_maps(std::span<const Model> models, std::string_view text,
               const SamplingSettings& sampling, MapsForm form, bool with_logits) {
  const Model& last = models.back();
  const ModelConfig& config = last.gpt->config();
  if (form != MapsForm::page && models.size() > 1) {
    warn("only a page has a slider, so this shows the last checkpoint, of step {}.", last.step);
    models = models.last(1);
  }
  if (const auto caution = last.note_on_diacritics(text)) note_line(*caution);
  const Prompt prompt = sampling.max_tokens > 0 ? last.prompt(text) : Prompt{last.encode(text)};
  TokenIds ids = prompt.ids;
  const int64_t prompt_length = std::ssize(ids), length = prompt_length + sampling.max_tokens;
  if (length > config.context) {
    throw UserError(
        "that makes {} tokens with the start token, and the model's context is {}. "
        "Shorten the text{}.",
        length, config.context, sampling.max_tokens > 0 ? " or --generate" : "");
  }
  const int64_t heads = config.layers * config.heads * std::ssize(models);
  if (form == MapsForm::page) check_page_size(length, heads, config.head_size());
  if (form == MapsForm::json)
    check_json_size(length, heads, config.head_size(), with_logits ? config.vocab_size : 0);
  if (form == MapsForm::figure) check_figure_size(length);

  for (const TokenId id : generate(*last.gpt, prompt, sampling, last.options)) ids.push_back(id);
  Maps maps{ids, show_tokens(ids, last.tokenizer), prompt_length, name_of(config.attention),
            config.shown_window()};
  maps.has_stock_formulas = can_run_in_page(*last.gpt);
  for (const Model& model : models) {
    maps.snapshots.push_back(
        take_snapshot(*model.gpt, model.tokenizer, ids, model.options, model.step, with_logits));
  }
  return maps;
}

Maps load_maps(const fs::path& path, HeadId head, MapsForm form) {
  Maps maps = read_maps(path);
  const int64_t layers = maps.snapshots[0].weights.size(0),
                heads = maps.snapshots[0].weights.size(1);
  check_head(head, layers, heads);
  if (form == MapsForm::page)
    check_page_size(maps.length(), layers * heads, 0, maps.attention != "encoder");
  return maps;
}

}  // namespace intibah
