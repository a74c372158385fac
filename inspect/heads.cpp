#include "inspect/heads.h"

#include "inspect/trace.h"

namespace intibah {

void Patterns::add(const Tensor& weights, const Tensor& ids) {
  const Tensor places = torch::arange(ids.size(0));
  const Tensor distance = places.unsqueeze(1) - places;  // [query, key]
  const Tensor repeated =
      (ids.unsqueeze(1) == ids).logical_and(distance > 0);  // Its earlier copies,
  const Tensor successors = repeated.roll(1, 1);            // and what followed them.
  const std::array<Tensor, 6> terms{weights * (distance == 1), weights.slice(0, 1).select(1, 0),
                                    weights * repeated,        weights * successors,
                                    -weights.xlogy(weights),   weights * distance};
  const double all = ids.size(0) - 1, repeats = repeated.any(1).sum().item<double>();
  for (size_t i = 0; i < terms.size(); ++i) {
    sums[i] += terms[i].sum().item<double>();
    queries[i] += i == 2 || i == 3 ? repeats : all;
  }
}

std::array<double, 6> Patterns::means() const {
  std::array<double, 6> result{};
  for (size_t i = 0; i < result.size(); ++i) result[i] = sums[i] / std::max(1.0, queries[i]);
  return result;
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
    const HeadId id{n / config.heads, n % config.heads};
    report.heads.push_back({id, {}, score_without({id}).loss() - report.score.loss()});
    progress((n + 1.0) / (config.layers * config.heads));
  }
  for (const Window& window : windows) {
    const auto read = std::span(ids).subspan(window.start, window.length);
    const Trace seen = trace(model, read, {backend});
    const Tensor tokens = torch::tensor(at::ArrayRef<TokenId>(read.data(), read.size()));
    for (HeadReport& head : report.heads) {
      head.patterns.add(seen.layers[head.id.layer].weights[0][head.id.head].cpu(), tokens);
    }
  }
  return report;
}

}  // namespace intibah
