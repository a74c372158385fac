#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/token_file.h"
#include "model/config.h"
#include "tokenizer/tokenizer.h"

// What a model did with one text, as plain numbers, and the forms in which it is shown.
namespace intibah {

struct HeadMap {
  std::vector<float> q, k, v;  // [T, D], after QK-norm and rotation
  std::vector<float> weights;  // [T, T], zero where masked
  bool ablated = false;        // Its output was replaced by zeros.
};

struct Prediction {
  TokenId id;
  float probability;
};

// One checkpoint's pass over the text.
struct Snapshot {
  int64_t step = 0;
  std::vector<std::vector<HeadMap>> heads;           // [layer][head]
  std::vector<std::vector<Prediction>> predictions;  // [T], the likeliest next tokens
  std::vector<std::vector<float>> logits;            // [T][V], or empty
};

struct Maps {
  TokenIds ids;               // The start token, the user's text, then generated tokens.
  int64_t prompt_length = 0;  // Where the generated tokens begin.
  // "full"; "window", where a query sees the last `window` keys, itself included; or "linear",
  // where weights are φ(q)·φ(k) over their sum, with φ(x) = elu(x) + 1.
  std::string attention = "full";
  int64_t window = 0;
  std::vector<Snapshot> snapshots;  // By step. Forms without a slider show the last.
};

enum class MapsForm : uint8_t { page, json, figure };  // A figure is an SVG, or on the terminal.

// Each throws UserError if its form cannot hold so many numbers. They need no model run.
void check_page_size(int64_t tokens, int64_t heads_in_all_snapshots, int64_t head_size);
void check_json_size(int64_t tokens, int64_t heads, int64_t head_size, int64_t logits_per_token);
void check_figure_size(int64_t tokens);

std::string maps_json(const Maps& maps, const Tokenizer& tokenizer);
// The inspector, opening on `head` with `query` chosen (-1 for the last token).
std::string maps_page(const Maps& maps, const Tokenizer& tokenizer, HeadId head, int64_t query);
std::string maps_svg(const Maps& maps, const Tokenizer& tokenizer, HeadId head);
std::string maps_terminal(const Maps& maps, const Tokenizer& tokenizer, HeadId head, bool colour);

}  // namespace intibah
