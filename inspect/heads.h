#pragma once

#include "model/score.h"

// What each head does over much text, and what it is worth.
namespace intibah {

// A head's habits, as means over the queries of some texts.
class Patterns {
 public:
  // `weights` is [T, S]: the rows of the last T of the S tokens in `ids`.
  void add(const Tensor& weights, const Tensor& ids);
  // By their names in JSON.
  std::vector<std::pair<std::string, double>> means() const;

 private:
  double previous_token_ = 0, first_token_ = 0, entropy_ = 0, distance_ = 0;
  double queries_ = 0;  // Without each text's first, which has no choice.
  double repeated_token_ = 0, induction_ = 0;
  double repeating_queries_ = 0;  // Those whose token came before. The two above count only them.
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
