#pragma once

#include "model/score.h"

// What each head does over much text, and what it is worth.
namespace intibah {

inline constexpr std::array<std::string_view, 6> kPatternNames{
    "previous_token", "first_token", "repeated_token", "induction", "entropy", "mean_distance"};

// Sums over the queries of some texts. The first query, which has no choice, is left out.
struct Patterns {
  // `weights` is one head's [T, T] on `ids`, [T].
  void add(const Tensor& weights, const Tensor& ids);
  // In the order of kPatternNames. The third and fourth count only queries whose token came before.
  std::array<double, 6> means() const;

  std::array<double, 6> sums{}, queries{};
};

struct HeadReport {
  HeadId id;
  Patterns patterns;
  double loss_increase = 0;  // In nats a token, with the head's output set to zero.
};

struct HeadsReport {
  Score score;  // With every head on.
  std::vector<HeadReport> heads;
};

HeadsReport examine_heads(const Gpt& model, const TokenIds& ids, std::span<const Window> windows,
                          Backend backend, const std::function<void(double)>& progress);

}  // namespace intibah
