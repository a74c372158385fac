#include "model/score.h"

namespace intibah {
namespace {

// Calls `visit(index, nats)` for each token that the windows predict. The longest must come first.
void for_each_loss(const Gpt& model, std::span<const Window> windows, const TokenAt& token_at,
                   const ForwardOptions& options, const std::function<void(double)>& progress,
                   const Tensor& logit_bias, const auto& visit) {
  const torch::NoGradGuard no_autograd;
  const int64_t most_tokens =
      micro_batch_size(model.config(), model.device()) * model.config().context;
  EmbeddingMatrices matrices = model.embeddings();
  matrices.logit_bias = logit_bias;
  for (auto rest = windows; !rest.empty();) {
    const auto batch =
        rest.first(std::min<int64_t>(most_tokens / rest[0].length, std::ssize(rest)));
    const Tensor ids = read_windows(batch, token_at).to(model.device());
    const Tensor per_token =
        model.loss(ids.slice(1, 0, -1), ids.slice(1, 1), matrices, options).per_token.cpu();
    const auto losses = per_token.accessor<float, 2>();
    for (int64_t row = 0; row < std::ssize(batch); ++row) {
      const auto [start, length, skipped] = batch[row];
      for (int64_t i = skipped; i < length; ++i) visit(start + i + 1, losses[row][i]);
    }
    rest = rest.subspan(batch.size());
    if (progress) progress(1 - static_cast<double>(rest.size()) / windows.size());
  }
}

}  // namespace

std::vector<Window> scoring_windows(int64_t tokens, int64_t context, int64_t stride) {
  std::vector<Window> windows;
  for (int64_t start = 0, scored = 0; scored < tokens - 1; start += stride) {
    windows.push_back({start, std::min(context, tokens - 1 - start), scored - start});
    scored = start + windows.back().length;
  }
  return windows;
}

std::vector<Window> spread_windows(int64_t tokens, int64_t context, int64_t most) {
  const std::vector<Window> all = scoring_windows(tokens, context, context);
  std::vector<Window> some(std::clamp<int64_t>(most / context, 1, std::ssize(all)));
  for (size_t i = 0; i < some.size(); ++i) some[i] = all[i * all.size() / some.size()];
  return some;
}

Tensor read_windows(std::span<const Window> windows, const TokenAt& token_at) {
  const int64_t longest = std::ranges::max(windows, {}, &Window::length).length;
  const Tensor batch = torch::zeros({std::ssize(windows), longest + 1}, torch::kLong);
  auto ids = batch.accessor<int64_t, 2>();
  for (int64_t row = 0; row < std::ssize(windows); ++row) {
    for (int64_t i = 0; i <= windows[row].length; ++i)
      ids[row][i] = token_at(windows[row].start + i);
  }
  return batch;
}

int64_t micro_batch_size(const ModelConfig& config, torch::Device device, int64_t threads) {
  // At most about 64 MB of activations a thread.
  const int64_t per_thread =
      std::clamp<int64_t>((1 << 20) / (config.layers * config.width), 256, 1024);
  // Tensor code keeps about three times the activations that the kernels do, and all the logits.
  constexpr int64_t kGpuNumbers = 1'700'000'000;  // 3.4 GB in bfloat16.
  const int64_t on_gpu = kGpuNumbers / (3 * config.activations_per_token() + 4 * config.vocab_size);
  return std::max<int64_t>(1, (device.is_cpu() ? per_thread * threads : on_gpu) / config.context);
}

Score score(const Gpt& model, std::span<const Window> windows, const TokenAt& token_at,
            const ForwardOptions& options, const std::function<void(double)>& progress) {
  Score total;
  for_each_loss(model, windows, token_at, options, progress, {},
                [&](int64_t /*index*/, float nats) {
                  total.nats += nats;
                  ++total.tokens;
                });
  return total;
}

std::vector<std::vector<float>> score_each(const Gpt& model, std::span<const TokenIds> sequences,
                                           int64_t stride, const ForwardOptions& options,
                                           const std::function<void(double)>& progress,
                                           const Tensor& logit_bias) {
  TokenIds joined;
  std::vector<Window> windows;
  for (const TokenIds& ids : sequences) {
    for (Window window : scoring_windows(std::ssize(ids), model.config().context, stride)) {
      window.start += std::ssize(joined);
      windows.push_back(window);
    }
    joined.insert(joined.end(), ids.begin(), ids.end());
  }
  // Windows of like length share a batch, so that little of it is padding.
  std::ranges::stable_sort(windows, std::greater(), &Window::length);
  std::vector<float> all(joined.size());
  for_each_loss(
      model, windows, [&](int64_t index) { return joined[index]; }, options, progress, logit_bias,
      [&](int64_t index, float nats) { all[index] = -nats; });

  std::vector<std::vector<float>> each;
  for (auto first = all.begin(); const TokenIds& ids : sequences) {
    each.emplace_back(first + 1, first + std::ssize(ids));
    first += std::ssize(ids);
  }
  return each;
}

}  // namespace intibah
