#include "inspect/heads.h"

#include "inspect/maps.h"

namespace intibah {

void Patterns::add(const Tensor& weights, const Tensor& ids) {
  const auto total = [](const Tensor& x) { return x.sum().item<double>(); };
  const int64_t first_query = ids.size(0) - weights.size(0);
  const Tensor keys = torch::arange(ids.size(0)), queries = keys.slice(0, first_query).unsqueeze(1);
  const Tensor distance = queries - keys;  // [T, S], like the masks below.
  const Tensor earlier_copies =
      (ids.slice(0, first_query).unsqueeze(1) == ids).logical_and(distance > 0);
  const Tensor after_copies = earlier_copies.roll(1, 1);

  queries_ += total(queries > 0);
  previous_token_ += total(weights * (distance == 1));
  first_token_ += total(weights.slice(1, 0, 1) * (queries > 0));
  entropy_ -= total(weights.xlogy(weights));
  distance_ += total(weights * distance);
  repeating_queries_ += total(earlier_copies.any(1));
  repeated_token_ += total(weights * earlier_copies);
  induction_ += total(weights * after_copies);
}

std::vector<std::pair<std::string, double>> Patterns::means() const {
  const double all = std::max(1.0, queries_), repeating = std::max(1.0, repeating_queries_);
  return {{"previous_token", previous_token_ / all},
          {"first_token", first_token_ / all},
          {"repeated_token", repeated_token_ / repeating},
          {"induction", induction_ / repeating},
          {"entropy", entropy_ / all},
          {"mean_distance", distance_ / all}};
}

HeadsReport examine_heads(const Gpt& model, const TokenIds& ids, std::span<const Window> windows,
                          Backend backend, const std::function<void(double)>& progress) {
  const auto score_without = [&](std::vector<HeadId> off) {
    return score(model, windows, [&](int64_t index) { return ids[index]; },
                 {.backend = backend, .ablated = std::move(off)});
  };
  const ModelConfig& config = model.config();
  HeadsReport report{score_without({})};
  for (int64_t n = 0; n < config.layers * config.heads; ++n) {
    const HeadId id = config.head_at(n);
    report.heads.push_back({id, {}, score_without({id}).loss() - report.score.loss()});
    progress((n + 1.0) / (config.layers * config.heads));
  }
  for (const Window& window : windows) {
    const auto read = std::span(ids).subspan(window.start, window.length);
    const Tensor tokens = torch::tensor(at::ArrayRef<TokenId>(read.data(), read.size()));
    trace_in_parts(model, read, {backend}, [&](const Trace& part) {
      for (HeadReport& head : report.heads) {
        const Tensor weights = part.layers[head.id.layer].weights[0][head.id.head].cpu();
        head.patterns.add(weights, tokens.slice(0, 0, weights.size(1)));
      }
    });
  }
  return report;
}

}  // namespace intibah
