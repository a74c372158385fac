#include "model/score.h"

#include <c10/core/CachingDeviceAllocator.h>

namespace intibah {
namespace {

// Windows whose lengths round up alike share a batch, in their own order. So little of a batch is
// padding, and neighbours that start alike stay together.
int64_t rounded_length(Window window) { return (window.length + 7) / 8 * 8; }

// Calls `visit(index, nats)` for each token that the windows predict. The longest must come first.
void for_each_loss(const Gpt& model, std::span<const Window> windows, const TokenAt& token_at,
                   const ForwardOptions& options, const std::function<void(double)>& progress,
                   const Tensor& logit_bias, const auto& visit) {
  const torch::NoGradGuard no_autograd;
  const int64_t context = model.config().context;
  const int64_t most_tokens = micro_batch_size(model.config(), model.device()) * context;
  EmbeddingMatrices matrices = model.embeddings();
  matrices.logit_bias = logit_bias;
  for (auto rest = windows; !rest.empty();) {
    const int64_t count = most_tokens / std::min(rounded_length(rest[0]), context);
    const auto batch = rest.first(std::min<int64_t>(count, std::ssize(rest)));
    const Tensor ids = read_windows(batch, token_at).to(model.device());
    // Only the predictions that count get logits. These are their places in the batch and the text.
    std::vector<int64_t> places, indices;
    for (int64_t row = 0; row < std::ssize(batch); ++row) {
      for (int64_t i = batch[row].skipped; i < batch[row].length; ++i) {
        places.push_back(row * (ids.size(1) - 1) + i);
        indices.push_back(batch[row].start + i + 1);
      }
    }
    const Tensor counted = torch::tensor(places).to(model.device());
    const auto select = [&](const Tensor& x) {  // From [B, T, ...] to [1, places, ...].
      return x.flatten(0, 1).index_select(0, counted).unsqueeze(0);
    };
    const Tensor states = model.hidden_states(ids.slice(1, 0, -1), matrices.input, options);
    const Tensor losses =
        model.loss_of(select(states), select(ids.slice(1, 1)), matrices, options).per_token.cpu();
    for (const float* nats = losses.data_ptr<float>(); const int64_t index : indices)
      visit(index, *nats++);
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
  if (device.is_cuda()) {
    // A process uses one GPU. Its whole memory counts, so that every step is split alike.
    static const size_t memory =
        c10::getDeviceAllocator(device.type())->getMemoryInfo(device.index()).second;
    return gpu_micro_batch_size(config, memory);
  }
  // At most about 64 MB of activations a thread.
  const int64_t per_thread =
      std::clamp<int64_t>((1 << 20) / (config.layers * config.width), 256, 1024);
  return std::max<int64_t>(1, per_thread * threads / config.context);
}

int64_t gpu_micro_batch_size(const ModelConfig& config, double memory) {
  // Each weight has a gradient and two moments. A third of what they leave is for activations in
  // bfloat16, so that those in float32 fit too.
  const double numbers = (memory - 4.0 * sizeof(float) * config.parameters()) / 3 / 2;
  // Tensor code keeps about three times the activations that the kernels do, and all the logits.
  const double per_token = 3 * config.activations_per_token() + 4 * config.vocab_size;
  return static_cast<int64_t>(std::max(1.0, numbers / per_token / config.context));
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
  std::ranges::stable_sort(windows, std::greater(), rounded_length);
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
