#pragma once

#include "inspect/labels.h"
#include "model/model.h"

// What a model did with one text, as plain numbers, and the forms in which it is shown.
namespace intibah {

struct Prediction {
  TokenId id;
  float probability;
  std::string label;
};

// What one checkpoint did with the text.
struct Snapshot {
  int64_t step = 0;
  Tensor weights;  // [layers, H, T, T], zero where masked.
  Tensor qkv;      // [3, layers, H, T, D], after QK-norm and rotation. D is 0 if they are unknown.
  Tensor ablated;  // [layers, H], true where the head's output was replaced by zeros.
  std::vector<std::vector<Prediction>> predictions;  // [T], the likeliest next tokens, or empty.
  Tensor logits;                                     // [T, V], or undefined.
};

struct Maps {
  TokenIds ids;               // The start token, the user's text, then generated tokens.
  ShownText shown;            // The maps of another program's model have this, and no ids.
  int64_t prompt_length = 0;  // Where the generated tokens begin.
  // "full"; "window", where a query sees the last `window` keys, itself included; "linear", where
  // weights are φ(q)·φ(k) over their sum, with φ(x) = elu(x) + 1; or "encoder", with no mask.
  std::string attention = "full";
  int64_t window = 0;
  std::vector<Snapshot> snapshots;  // By step. Forms without a slider show the last.
  bool has_stock_formulas = true;   // Otherwise the page cannot work out the steps.

  int64_t length() const { return std::ssize(shown.tokens); }
  bool sees(int64_t query, int64_t key) const {
    return attention == "encoder" || (key <= query && (window == 0 || query - key < window));
  }
};

// What a figure shows, and what a page opens on.
struct MapsView {
  HeadId head;
  bool words = false;  // Instead of pieces.
  int64_t query = -1;  // -1 for the last token.
};

// The view, as a page's script reads it.
inline std::map<std::string, int64_t> opening_of(const MapsView& view) {
  return {{"layer", view.head.layer},
          {"head", view.head.head},
          {"words", view.words},
          {"query", view.query}};
}

enum class MapsForm : uint8_t { page, json, figure };  // A figure is an SVG, or on the terminal.

// Each throws UserError if its form cannot hold so many numbers. They need no model run.
void check_page_size(int64_t tokens, int64_t heads_in_all_snapshots, int64_t head_size,
                     bool causal = true);
void check_json_size(int64_t tokens, int64_t heads, int64_t head_size, int64_t logits_per_token);
void check_figure_size(int64_t tokens);

std::string maps_json(const Maps& maps, const Tokenizer& tokenizer);
std::string maps_page(const Maps& maps, const MapsView& view);
std::string maps_svg(const Maps& maps, const MapsView& view);
std::string maps_terminal(const Maps& maps, const MapsView& view, bool colour);

// Maps that any program wrote, with at least `pieces` and `weights`. Throws UserError, naming the
// field, if the file is malformed.
Maps read_maps(const fs::path& path);

// What happened inside a model that was run with the reference attention.
struct Trace {
  std::vector<AttentionStages> layers;  // Each as [1, H, ...].
  Tensor logits;                        // [T, V]
};

Trace trace(const Gpt& model, std::span<const TokenId> ids, ForwardOptions options);

// The same for a text of any length, in memory that grows only as the length does. It reads a few
// queries at a time, so each part's weights are [1, H, its queries, the tokens read so far].
void trace_in_parts(const Gpt& model, std::span<const TokenId> ids, ForwardOptions options,
                    const std::function<void(const Trace&)>& visit);

Snapshot take_snapshot(const Gpt& model, const Tokenizer& tokenizer, const TokenIds& ids,
                       const ForwardOptions& options, int64_t step, bool with_logits = false);

// Runs the models on `text` and what the last one generates after it. Throws UserError, before any
// of that, if the maps would be too large for `form`.
Maps make_maps(std::span<const Model> models, std::string_view text,
               const SamplingSettings& sampling, MapsForm form, bool with_logits);

// Reads any model's maps. Throws UserError if they lack `head`, or are too large for `form`.
Maps load_maps(const fs::path& path, HeadId head, MapsForm form);

}  // namespace intibah
