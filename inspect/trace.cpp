#include "inspect/trace.h"

#include "model/generate.h"

namespace intibah {
namespace {

std::vector<float> numbers(const Tensor& x) {
  const Tensor plain = x.to(torch::kCPU, torch::kFloat).contiguous();
  return {plain.data_ptr<float>(), plain.data_ptr<float>() + plain.numel()};
}

}  // namespace

Trace trace(const Gpt& model, std::span<const TokenId> ids, Pass pass) {
  const torch::NoGradGuard no_autograd;
  Trace result;
  pass.trace = &result.layers;
  result.logits = model.logits(as_batch(ids, model), pass)[0];
  return result;
}

Maps empty_maps(const ModelConfig& config, const TokenIds& ids, int64_t prompt_length) {
  return {ids, prompt_length, name_of(config.attention),
          config.attention == AttentionKind::window ? config.window : 0};
}

Snapshot take_snapshot(const Gpt& model, const TokenIds& ids, const Pass& pass, int64_t step,
                       bool with_logits) {
  constexpr int64_t kPredictions = 5;
  const auto [layers, logits] = trace(model, ids, pass);
  Snapshot snapshot{step};
  for (const AttentionStages& layer : layers) {
    auto& heads = snapshot.heads.emplace_back();
    for (int64_t h = 0; h < model.config().heads; ++h) {
      heads.push_back({numbers(layer.q[0][h]), numbers(layer.k[0][h]), numbers(layer.v[0][h]),
                       numbers(layer.weights[0][h])});
    }
  }
  for (const auto [layer, head] : pass.ablated) snapshot.heads[layer][head].ablated = true;
  const auto [probabilities, tokens] = logits.softmax(-1).topk(kPredictions);
  snapshot.predictions.resize(ids.size());
  for (int64_t t = 0; t < std::ssize(ids); ++t) {
    if (with_logits) snapshot.logits.push_back(numbers(logits[t]));
    for (int64_t rank = 0; rank < kPredictions; ++rank) {
      snapshot.predictions[t].push_back(
          {tokens[t][rank].item<TokenId>(), probabilities[t][rank].item<float>()});
    }
  }
  return snapshot;
}

}  // namespace intibah
