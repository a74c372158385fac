// Runs a model with the reference attention, and keeps what happened inside.
#include "inspect/maps.h"

#include "base/terminal.h"

namespace intibah {
namespace {

void append_numbers(std::vector<float>& numbers, const Tensor& x) {
  const Tensor plain = x.to(torch::kCPU, torch::kFloat).contiguous();
  numbers.insert(numbers.end(), plain.data_ptr<float>(), plain.data_ptr<float>() + plain.numel());
}

// Adds the rows of a part's queries to each head's map of a text of `length` tokens.
void add_rows(std::vector<HeadMap>& heads, const AttentionStages& layer, int64_t length) {
  const int64_t queries = layer.q.size(2), keys = layer.k.size(2);
  for (int64_t h = 0; h < std::ssize(heads); ++h) {
    append_numbers(heads[h].q, layer.q[0][h]);
    append_numbers(heads[h].k, layer.k[0][h].slice(0, keys - queries));
    append_numbers(heads[h].v, layer.v[0][h].slice(0, keys - queries));
    heads[h].weights.reserve(length * length);
    append_numbers(heads[h].weights,
                   torch::constant_pad_nd(layer.weights[0][h], {0, length - keys}));
  }
}

}  // namespace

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
  Snapshot snapshot{step, std::vector(config.layers, std::vector<HeadMap>(config.heads))};
  for (const auto [layer, head] : options.ablated) snapshot.heads[layer][head].ablated = true;
  trace_in_parts(model, ids, options, [&](const Trace& part) {
    for (int64_t layer = 0; layer < config.layers; ++layer)
      add_rows(snapshot.heads[layer], part.layers[layer], std::ssize(ids));
    for (const Tensor& logits : part.logits.to(torch::kCPU, torch::kFloat).unbind()) {
      if (with_logits) append_numbers(snapshot.logits.emplace_back(), logits);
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
  TokenIds ids = last.encode(text);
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

  for (const TokenId id : generate(*last.gpt, ids, sampling, last.options)) ids.push_back(id);
  Maps maps{ids, show_tokens(ids, last.tokenizer), prompt_length, name_of(config.attention),
            config.shown_window()};
  for (const Model& model : models) {
    maps.snapshots.push_back(
        take_snapshot(*model.gpt, model.tokenizer, ids, model.options, model.step, with_logits));
  }
  return maps;
}

Maps load_maps(const fs::path& path, HeadId head, MapsForm form) {
  Maps maps = read_maps(path);
  const auto& found = maps.snapshots[0].heads;
  const int64_t layers = std::ssize(found), heads = std::ssize(found[0]);
  check_head(head, layers, heads);
  if (form == MapsForm::page)
    check_page_size(maps.length(), layers * heads, 0, maps.attention != "encoder");
  return maps;
}

}  // namespace intibah
