// Maps as data: the JSON file, and the inspector page that carries the same numbers packed.
#include <nlohmann/json.hpp>

#include "inspect/page.h"

namespace intibah {
namespace {

// With float for its numbers, so that 0.1f prints as 0.1.
using CompactJson = nlohmann::basic_json<nlohmann::ordered_map, std::vector, std::string, bool,
                                         int64_t, uint64_t, float>;

constexpr double kMaxJsonNumbers = 50e6;

// [layer][head] of q, k, v and the weights, as float32: the model's numbers, unrounded. A causal
// model's rows stop at the diagonal.
CompactJson packed_heads(const Snapshot& snapshot, const Maps& maps) {
  const Tensor kept = torch::ones({maps.length(), maps.length()}, torch::kBool)
                          .tril(maps.attention == "encoder" ? maps.length() : 0);
  CompactJson layers;
  for (int64_t layer = 0; layer < snapshot.weights.size(0); ++layer) {
    for (int64_t head = 0; head < snapshot.weights.size(1); ++head) {
      const Tensor numbers = torch::cat({snapshot.qkv.select(1, layer).select(1, head).flatten(),
                                         snapshot.weights[layer][head].masked_select(kept)});
      layers[layer][head] = {
          {"ablated", snapshot.ablated[layer][head].item<bool>()},
          {"numbers", packed(std::span(numbers.data_ptr<float>(), numbers.numel()))}};
    }
  }
  return layers;
}

// Writes nested lists straight to text, because a tree of JSON values takes four times the memory.
void append_tensor(std::string& text, const Tensor& x) {
  if (x.dim() == 1) {
    text +=
        x.dtype() == torch::kBool
            ? CompactJson(std::vector(x.data_ptr<bool>(), x.data_ptr<bool>() + x.numel())).dump()
            : CompactJson(std::vector(x.data_ptr<float>(), x.data_ptr<float>() + x.numel())).dump();
    return;
  }
  text += '[';
  for (const Tensor& item : x.unbind()) {
    append_tensor(text, item);
    text += ',';
  }
  text.back() = ']';
}

// [position][rank] of describe(prediction).
CompactJson for_each_prediction(const Snapshot& snapshot, const auto& describe) {
  CompactJson positions = CompactJson::array();
  for (const auto& likeliest : snapshot.predictions) {
    CompactJson row = CompactJson::array();
    for (const Prediction& next : likeliest) row.push_back(describe(next));
    positions.push_back(std::move(row));
  }
  return positions;
}

CompactJson common_fields(const Maps& maps) {
  return {{"ids", maps.ids},
          {"prompt_length", maps.prompt_length},
          {"attention", maps.attention},
          {"window", maps.window}};
}

}  // namespace

void check_page_size(int64_t tokens, int64_t heads_in_all_snapshots, int64_t head_size,
                     bool causal) {
  const auto megabytes = [&](double length) {
    const double numbers = 3 * length * head_size + length * (causal ? (length + 1) / 2 : length);
    return heads_in_all_snapshots * numbers * sizeof(float) * 4 / 3 / 1e6;
  };
  if (megabytes(tokens) <= kMaxPageMegabytes) return;
  int64_t fitting = 0;
  while (megabytes(fitting + 1) <= kMaxPageMegabytes) ++fitting;
  throw UserError(
      "a page for {} tokens and {} heads would hold {:.1f} MB of numbers, and the limit is {} MB. "
      "Use at most {} tokens, or fewer checkpoints or layers.",
      tokens, heads_in_all_snapshots, megabytes(tokens), kMaxPageMegabytes, fitting);
}

void check_json_size(int64_t tokens, int64_t heads, int64_t head_size, int64_t logits_per_token) {
  const double numbers = 1.0 * tokens * (heads * (tokens + 3 * head_size) + logits_per_token);
  if (numbers <= kMaxJsonNumbers) return;
  throw UserError(
      "the maps of {} tokens and {} heads would hold {:.0f} million numbers, and the limit is {} "
      "million. Shorten the text.",
      tokens, heads, numbers / 1e6, kMaxJsonNumbers / 1e6);
}

std::string maps_json(const Maps& maps, const Tokenizer& tokenizer) {
  const Snapshot& last = maps.snapshots.back();
  CompactJson json = common_fields(maps);
  json["step"] = last.step;
  json["text"] = tokenizer.decode(maps.ids);
  for (const TokenId id : maps.ids) json["pieces"].push_back(tokenizer.piece(id).name);
  for (const Word& word : maps.shown.words) {
    json["words"].push_back(CompactJson::array({word.begin, word.end}));
  }
  json["predictions"] = for_each_prediction(last, [&](const Prediction& next) -> CompactJson {
    return {{"id", next.id},
            {"piece", tokenizer.piece(next.id).name},
            {"probability", next.probability}};
  });
  std::string text = json.dump();
  text.pop_back();  // The object stays open for the maps.
  for (const auto& [name, numbers] : {std::pair{"ablated", last.ablated},
                                      {"logits", last.logits},
                                      {"weights", last.weights},
                                      {"q", last.qkv[0]},
                                      {"k", last.qkv[1]},
                                      {"v", last.qkv[2]}}) {
    if (!numbers.defined()) continue;
    text += std::format(",\"{}\":", name);
    append_tensor(text, numbers);
  }
  text += "}\n";
  return text;
}

std::string maps_page(const Maps& maps, const MapsView& view) {
  const Tensor& qkv = maps.snapshots.back().qkv;
  CompactJson json = common_fields(maps);
  json["layers"] = qkv.size(1);
  json["heads"] = qkv.size(2);
  json["head_size"] = qkv.size(4);
  json["changed"] = !maps.has_stock_formulas;
  json["opening"] = opening_of(view);
  for (const auto& [text, label, control] : maps.shown.tokens)
    json["tokens"].push_back({{"text", text}, {"label", label}, {"control", control}});
  for (const auto& [begin, end, label] : maps.shown.words)
    json["words"].push_back({{"begin", begin}, {"end", end}, {"label", label}});
  const auto describe = [](const Prediction& next) -> CompactJson {
    return {{"id", next.id}, {"label", next.label}, {"probability", next.probability}};
  };
  for (const Snapshot& snapshot : maps.snapshots) {
    json["snapshots"].push_back({{"step", snapshot.step},
                                 {"heads", packed_heads(snapshot, maps)},
                                 {"predictions", for_each_prediction(snapshot, describe)}});
  }
  return assemble_page("inspector", json.dump());
}

}  // namespace intibah
