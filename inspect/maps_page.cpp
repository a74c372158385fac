// Maps as data: the JSON file, and the inspector page that carries the same numbers packed.
#include <algorithm>
#include <nlohmann/json.hpp>
#include <ranges>

#include "base/error.h"
#include "inspect/maps.h"
#include "inspect/page.h"

namespace intibah {
namespace {

// With float for its numbers, so that 0.1f prints as 0.1.
using CompactJson = nlohmann::basic_json<nlohmann::ordered_map, std::vector, std::string, bool,
                                         int64_t, uint64_t, float>;

constexpr double kMaxJsonNumbers = 50e6;

// q, k, v and the weights, as float32: the model's numbers, unrounded. A causal model's rows stop
// at the diagonal.
CompactJson packed_head(const HeadMap& head, const Maps& maps) {
  const int64_t length = maps.length();
  std::vector<float> numbers;
  for (const auto* part : {&head.q, &head.k, &head.v}) {
    numbers.insert(numbers.end(), part->begin(), part->end());
  }
  for (int64_t query = 0; query < length; ++query) {
    const float* row = &head.weights[query * length];
    numbers.insert(numbers.end(), row, row + (maps.attention == "encoder" ? length : query + 1));
  }
  return {{"ablated", head.ablated}, {"numbers", packed(numbers)}};
}

// Writes `items` as a list. The maps go straight to text, one row at a time, because as a tree of
// JSON values they would take four times their own memory.
void append_list(std::string& text, const auto& items, const auto& append_item) {
  text += '[';
  for (const auto& item : items) {
    if (text.back() != '[') text += ',';
    append_item(item);
  }
  text += ']';
}

void append_matrix(std::string& text, const std::vector<float>& numbers, size_t rows) {
  const size_t columns = numbers.size() / rows;
  append_list(text, std::views::iota(size_t{0}, rows), [&](size_t row) {
    const float* start = &numbers[row * columns];
    text += CompactJson(std::vector(start, start + columns)).dump();
  });
}

// [layer][head] of describe(head).
CompactJson for_each_head(const Snapshot& snapshot, const auto& describe) {
  CompactJson layers = CompactJson::array();
  for (const auto& heads : snapshot.heads) {
    layers.push_back(CompactJson::array());
    for (const HeadMap& head : heads) layers.back().push_back(describe(head));
  }
  return layers;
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
  json["ablated"] = for_each_head(last, [](const HeadMap& head) { return head.ablated; });
  if (!last.logits.empty()) json["logits"] = last.logits;
  std::string text = json.dump();
  text.pop_back();  // The object stays open for the maps.
  for (const auto& [name, part] : {std::pair{"weights", &HeadMap::weights},
                                   {"q", &HeadMap::q},
                                   {"k", &HeadMap::k},
                                   {"v", &HeadMap::v}}) {
    text += std::format(",\"{}\":", name);
    append_list(text, last.heads, [&](const std::vector<HeadMap>& layer) {
      append_list(text, layer,
                  [&](const HeadMap& head) { append_matrix(text, head.*part, maps.ids.size()); });
    });
  }
  text += "}\n";
  return text;
}

std::string maps_page(const Maps& maps, const MapsView& view) {
  const auto& heads = maps.snapshots.back().heads;
  CompactJson json = common_fields(maps);
  json["layers"] = heads.size();
  json["heads"] = heads[0].size();
  json["head_size"] = heads[0][0].q.size() / maps.length();
  json["opening"] = opening_of(view);
  for (const auto& [text, label, control] : maps.shown.tokens)
    json["tokens"].push_back({{"text", text}, {"label", label}, {"control", control}});
  for (const auto& [begin, end, label] : maps.shown.words)
    json["words"].push_back({{"begin", begin}, {"end", end}, {"label", label}});
  const auto pack = [&](const HeadMap& head) { return packed_head(head, maps); };
  const auto describe = [](const Prediction& next) -> CompactJson {
    return {{"id", next.id}, {"label", next.label}, {"probability", next.probability}};
  };
  for (const Snapshot& snapshot : maps.snapshots) {
    json["snapshots"].push_back({{"step", snapshot.step},
                                 {"heads", for_each_head(snapshot, pack)},
                                 {"predictions", for_each_prediction(snapshot, describe)}});
  }
  return assemble_page("inspector", json.dump());
}

}  // namespace intibah
