#include "model/generate.h"

#include <set>

#include "model/fast/fast.h"

namespace intibah {
namespace {

struct Candidate {
  float weight;  // The probability, over that of the likeliest token.
  TokenId id;
};

double total_weight(const std::vector<Candidate>& candidates) {
  double total = 0;
  for (const Candidate& candidate : candidates) total += candidate.weight;
  return total;
}

// The first candidate at which the running weight passes `share` of the total, or else the last.
size_t quantile(const std::vector<Candidate>& candidates, double share) {
  double left = share * total_weight(candidates);
  size_t index = 0;
  for (; index + 1 < candidates.size() && left >= candidates[index].weight; ++index) {
    left -= candidates[index].weight;
  }
  return index;
}

// choose_token(), among only those pieces that have a chance.
TokenId choose_likely(fast::LikelyLogits& likely, const Tensor& state,
                      std::span<const TokenId> recent, const SamplingSettings& settings,
                      double draw) {
  const auto penalised = settings.penalty() == 1 ? std::span<const TokenId>() : recent;
  TokenIds pieces, places;
  std::vector<float> logits;
  for (const auto [piece, logit] : likely.of(state, settings.reach(), penalised)) {
    pieces.push_back(piece);
    logits.push_back(logit);
  }
  for (const TokenId id : penalised)
    places.push_back(std::ranges::lower_bound(pieces, id) - pieces.begin());
  return pieces[choose_token(logits, places, settings, draw)];
}

}  // namespace

TokenId choose_token(std::span<float> logits, std::span<const TokenId> recent,
                     const SamplingSettings& settings, double draw) {
  if (const double penalty = settings.penalty(); penalty != 1) {
    for (const TokenId id : std::set(recent.begin(), recent.end())) {
      logits[id] *= logits[id] > 0 ? 1 / penalty : penalty;
    }
  }
  const auto best = std::ranges::max_element(logits);
  if (!std::isfinite(*best))
    throw UserError("the model's output is not finite. Try another checkpoint.");
  if (settings.temperature == 0) return best - logits.begin();

  const double reach = settings.reach();
  std::vector<Candidate> candidates;
  for (TokenId id = 0; id < std::ssize(logits); ++id) {
    const float gap = logits[id] - *best;
    if (gap >= -reach)
      candidates.push_back({std::exp(static_cast<float>(gap / settings.temperature)), id});
  }
  if (settings.top_k > 0 || settings.top_p < 1) {
    const int64_t all = std::ssize(candidates);
    const int64_t kept = settings.top_k > 0 ? std::min(settings.top_k, all) : all;
    std::ranges::partial_sort(candidates, candidates.begin() + kept, std::greater(),
                              &Candidate::weight);
    candidates.resize(kept);
    candidates.resize(quantile(candidates, settings.top_p) + 1);
    std::erase_if(candidates,
                  [&](Candidate candidate) { return candidate.weight < settings.min_p; });
  }
  return candidates[quantile(candidates, draw)].id;
}

TokenIds generate(const Gpt& model, const Prompt& prompt, const SamplingSettings& settings,
                  ForwardOptions options, const std::function<bool(TokenId)>& goes_on) {
  const torch::InferenceMode no_autograd;
  TokenIds ids = prompt.ids;
  const int64_t context = model.config().context, prompt_length = std::ssize(ids);
  KvCache cache(model.config(), model.device());
  options.cache = &cache;
  const auto [input, output, no_bias] = model.embeddings();
  std::optional<fast::LikelyLogits> likely;
  if (fast::has_kernels(output, options.backend) && model.arithmetic().as_written.none() &&
      std::isfinite(settings.reach()) && settings.max_tokens > 1)
    likely.emplace(output);
  int64_t to_feed = std::min(prompt_length, context);
  for (int64_t step = 0; step < settings.max_tokens; ++step, to_feed = 1) {
    if (cache.length == context) {  // Sliding by one instead would mean rereading at every token.
      cache.length = 0;
      to_feed = (context + 1) / 2;
    }
    const Tensor fed = as_batch(std::span(ids).last(to_feed), model);
    const Tensor state = model.hidden_states(fed, input, options).select(1, -1);
    const auto recent = std::span(ids).last(cache.length);
    const double draw = to_unit_interval(mix(mix(0, settings.seed), step));
    const auto choose_among_all = [&] {
      const Tensor logits = model.logits_of(state, options).to(torch::kCPU, torch::kFloat);
      const std::span scores(logits.data_ptr<float>(), logits.numel());
      if (step == 0) {
        for (const TokenId id : prompt.banned_first) scores[id] = -INFINITY;
      }
      return choose_token(scores, recent, settings, draw);
    };
    // The likeliest pieces may be banned at first, so then all the logits are needed.
    const TokenId next = likely && step > 0 ? choose_likely(*likely, state, recent, settings, draw)
                                            : choose_among_all();
    if (next == kStartToken && !settings.ignore_end) break;
    ids.push_back(next);
    if (goes_on && !goes_on(next)) break;
  }
  return {ids.begin() + prompt_length, ids.end()};
}

Tensor as_batch(std::span<const TokenId> ids, const Gpt& model) {
  const Tensor batch = at::empty({1, std::ssize(ids)}, torch::kLong);
  std::ranges::copy(ids, batch.data_ptr<int64_t>());
  return batch.to(model.device());
}

}  // namespace intibah
