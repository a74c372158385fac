#include "model/score.h"

#include <algorithm>

namespace intibah {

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

int64_t sequences_per_pass(const ModelConfig& config, torch::Device device) {
  // About 32 MB of activations a thread.
  const int64_t per_thread =
      std::clamp<int64_t>((1 << 19) / (config.layers * config.width), 256, 1024);
  const int64_t tokens = device.is_cpu() ? per_thread * at::get_num_threads() : 16384;
  return std::max<int64_t>(1, tokens / config.context);
}

Score score(const Gpt& model, std::span<const Window> windows, const TokenAt& token_at,
            const Pass& pass, const std::function<void(double)>& progress) {
  const torch::NoGradGuard no_autograd;
  const size_t batch_size = sequences_per_pass(model.config(), model.device());
  Score total;
  for (size_t first = 0; first < windows.size(); first += batch_size) {
    const auto batch = windows.subspan(first, std::min(batch_size, windows.size() - first));
    const Tensor ids = read_windows(batch, token_at).to(model.device());
    const Tensor per_token = model.loss(ids.slice(1, 0, -1), ids.slice(1, 1), pass).per_token.cpu();
    const auto losses = per_token.accessor<float, 2>();
    for (int64_t row = 0; row < std::ssize(batch); ++row) {
      for (int64_t i = batch[row].skipped; i < batch[row].length; ++i) total.nats += losses[row][i];
      total.tokens += batch[row].length - batch[row].skipped;
    }
    if (progress) progress(static_cast<double>(first + batch.size()) / windows.size());
  }
  return total;
}

}  // namespace intibah
