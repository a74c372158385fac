#include "model/probe.h"

#include <set>

#include "base/terminal.h"
#include "model/gpt.h"

namespace intibah {
namespace {

// The fast forms are within 1e-5 of the formulas, and other processors within 1e-5 of this one.
constexpr double kTolerance = 2e-4;
constexpr int64_t kTokens = 72, kPieces = 24;  // The tokens reach into a second tile of queries.

// For each kind of positions, for each kind of attention. They change only with the probe itself.
constexpr std::array<Signature, 12> kStockSignatures{{
    {0.123017, -1.167048, -0.259818, 0.974805},
    {-0.176981, 0.505257, 0.845736, 0.252409},
    {1.599891, -1.138995, -0.684996, 0.071627},
    {-0.617080, 0.700305, 1.089072, 0.216192},
    {0.581789, 0.753858, 1.017214, 0.167337},
    {0.068040, 0.595760, 1.008106, 0.197485},
    {-0.551313, 0.637166, 1.494841, 1.535287},
    {-0.204758, -0.326902, 0.172289, -0.779959},
    {0.189473, -0.044404, -0.680685, 1.193231},
    {-0.701609, 0.716307, -0.259724, 0.618673},
    {0.428079, -0.213215, 0.740945, 0.256417},
    {0.844603, -1.076496, -0.251031, -0.303651},
}};

// The same on any machine, and between −1 and 1.
Tensor fixed_numbers(torch::IntArrayRef shape, uint64_t seed) {
  const Tensor numbers = torch::empty(shape);
  for (int64_t n = 0; float& number : std::span(numbers.data_ptr<float>(), numbers.numel()))
    number = 2 * to_unit_interval(mix(seed, n++)) - 1;
  return numbers;
}

// A fresh model will not do, since its zero matrices hide everything before them. The weights
// follow from their names, so a new parameter changes no other.
void fill_weights(const Gpt& model) {
  for (const auto& parameter : model.named_parameters()) {
    const Tensor weights = parameter.value().detach();
    const Tensor numbers = fixed_numbers(weights.sizes(), checksum(parameter.key()));
    if (weights.dim() >= 2) {
      weights.copy_(numbers * (2 / std::sqrt(weights.size(-1))));
    } else {
      weights.copy_(1.2 + 0.4 * numbers);
    }
  }
}

bool agree(const Tensor& first, const Tensor& second) {
  return (first - second).abs().max().item<double>() <=
         kTolerance * second.abs().max().item<double>();
}

class Probe {
 public:
  explicit Probe(const ModelConfig& config) : model_(tiny(config), 1, Arithmetic()) {
    fill_weights(model_);
    ids_ = (fixed_numbers({1, kTokens}, 0).abs() * (kPieces - 1)).round().to(torch::kLong);
  }

  Tensor logits() const {
    const torch::NoGradGuard no_autograd;
    return model_.logits(ids_, {});
  }

  // The loss, each token's share of it, and a gradient, which shows an edit such as detach().
  Tensors training_pass(Backend backend) const {
    const torch::AutoGradMode with_autograd(true);
    const Loss loss = model_.loss(ids_, ids_.roll(-1), {backend});
    const Tensor gradient = torch::autograd::grad({loss.mean}, {model_.embeddings().input})[0];
    return {loss.mean.detach(), loss.per_token, gradient};
  }

  // Whether the logits before a token stay as they are when that token changes.
  bool is_causal(const Tensor& usual) const {
    const torch::NoGradGuard no_autograd;
    const auto ignores = [&](int64_t position) {
      const Tensor other = ids_.clone();
      other[0][position] = (other[0][position] + 1) % kPieces;
      return agree(model_.logits(other, {}).slice(1, 0, position), usual.slice(1, 0, position));
    };
    return ignores(1) && ignores(kTokens - 1);
  }

  // A formula may take the queries for all the tokens so far, which they are not beside a cache.
  bool can_cache(const Tensor& usual) const try {
    const torch::NoGradGuard no_autograd;
    KvCache cache(model_.config(), torch::kCPU);
    Tensors parts;
    for (const Tensor& part : ids_.split_with_sizes({kTokens - 4, 3, 1}, 1))
      parts.push_back(model_.logits(part, {.cache = &cache}));
    return agree(torch::cat(parts, 1), usual);
  } catch (const c10::Error&) {
    return false;
  }

 private:
  static ModelConfig tiny(ModelConfig config) {
    config.vocab_size = kPieces;
    config.layers = 3;
    config.heads = 4;
    config.width = 32;
    config.feed_forward = 48;
    config.context = kTokens;
    config.window = 5;
    config.qk_norm = true;
    return config;
  }

  Gpt model_;
  Tensor ids_;
};

Signature signature_of(const Tensor& logits) {
  Signature signature{};
  const Tensor directions = fixed_numbers({std::ssize(signature), logits.numel()}, 1);
  const Tensor sums = directions.mul(logits.flatten()).sum(1) / std::sqrt(logits.numel());
  std::copy_n(sums.data_ptr<float>(), signature.size(), signature.begin());
  return signature;
}

// Tries all the fast forms together, and if that differs, each alone among the other formulas.
Formulas find_changed_formulas(const Probe& probe) {
  const Tensors expected = probe.training_pass({Kernels::reference});
  const auto gives_the_same = [&](Formulas as_written) {
    const Tensors found =
        probe.training_pass({.kernels = Kernels::fused, .as_written = as_written});
    return std::ranges::equal(found, expected, agree);
  };
  Formulas changed;
  if (gives_the_same(changed)) return changed;
  for (size_t n = 0; n < changed.size(); ++n)
    changed[n] = !gives_the_same(Formulas().set().reset(n));
  return gives_the_same(changed) ? changed : Formulas().set();
}

}  // namespace

bool is_same_arithmetic(const Signature& first, const Signature& second) {
  return std::ranges::equal(first, second,
                            [](double a, double b) { return std::abs(a - b) <= kTolerance; });
}

Signature stock_signature(const ModelConfig& config) {
  const auto positions = static_cast<size_t>(config.positions);
  const auto attention = static_cast<size_t>(config.attention);
  if (positions >= 4 || attention >= 3) return {NAN};  // Somebody has added a kind.
  return kStockSignatures[3 * positions + attention];
}

Arithmetic probe_arithmetic(const ModelConfig& config) {
  const c10::InferenceMode outside_inference(false);
  const Probe probe(config);
  const Tensor logits = probe.logits();
  if (!logits.isfinite().all().item<bool>())
    throw UserError("the formulas in model/ give numbers that are not finite, on a tiny model.");
  Arithmetic found{.signature = signature_of(logits), .as_written = find_changed_formulas(probe)};
  found.is_stock = is_same_arithmetic(found.signature, stock_signature(config));
  // An option that seems to do nothing may act only where a tiny model does not reach.
  if (found.is_stock && found.as_written.none() && !config.options.unusual().empty())
    found.as_written.set();
  if (found.is_stock) return found;
  if (!agree(probe.logits(), logits)) {
    throw UserError(
        "the formulas in model/ give other logits each time. Draw random numbers only in training, "
        "where torch::GradMode::is_enabled().");
  }
  if (!probe.is_causal(logits)) {
    throw UserError(
        "the formulas in model/ let a token see later ones, so the model would read its answers, "
        "and its scores would be false. Look for a roll, a mean or a missing mask along T.");
  }
  found.can_cache = probe.can_cache(logits);
  return found;
}

void note_changes(const Arithmetic& arithmetic) {
  std::string names;
  for (size_t n = 0; n < arithmetic.as_written.size(); ++n) {
    if (arithmetic.as_written[n]) names += (names.empty() ? "" : ", ") + name_of(Formula(n));
  }
  std::vector<std::string> lines;
  if (!arithmetic.is_stock) lines.emplace_back("Formulas that are not the stock ones are in use.");
  if (arithmetic.is_stock && arithmetic.as_written.all())
    lines.emplace_back("An option had no effect on a tiny model. Check that a formula reads it.");
  if (!names.empty()) lines.push_back("Run as written, and not by the fast path: " + names + '.');
  if (!arithmetic.can_cache)
    lines.emplace_back(
        "They give other logits with cached keys, so each new token rereads the text.");
  static std::set<std::string> told;
  for (const std::string& line : lines) {
    if (told.insert(line).second) note("Changed     {}", line);
  }
}

}  // namespace intibah
