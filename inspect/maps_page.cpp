// Maps as data: the JSON file, and the inspector page that carries the same numbers packed.
#include <absl/strings/escaping.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <ranges>

#include "base/error.h"
#include "inspect/labels.h"
#include "inspect/maps.h"
#include "inspect/page.h"

namespace intibah {
namespace {

// With float for its numbers, so that 0.1f prints as 0.1.
using CompactJson = nlohmann::basic_json<nlohmann::ordered_map, std::vector, std::string, bool,
                                         int64_t, uint64_t, float>;

constexpr double kMaxPageMegabytes = 64;
constexpr double kMaxJsonNumbers = 50e6;

// q, k, v and the lower triangle of the weights, as float32: the model's numbers, unrounded.
CompactJson packed_head(const HeadMap& head, size_t length) {
  std::vector<float> numbers;
  for (const auto* part : {&head.q, &head.k, &head.v}) {
    numbers.insert(numbers.end(), part->begin(), part->end());
  }
  for (size_t query = 0; query < length; ++query) {
    const float* row = &head.weights[query * length];
    numbers.insert(numbers.end(), row, row + query + 1);
  }
  const std::string_view bytes(reinterpret_cast<const char*>(numbers.data()),
                               numbers.size() * sizeof(float));
  return {{"ablated", head.ablated}, {"numbers", absl::Base64Escape(bytes)}};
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

// [position][rank] of describe(position, prediction).
CompactJson for_each_prediction(const Snapshot& snapshot, const auto& describe) {
  CompactJson positions = CompactJson::array();
  for (const auto& likeliest : snapshot.predictions) {
    CompactJson row = CompactJson::array();
    for (const Prediction& next : likeliest) row.push_back(describe(positions.size(), next));
    positions.push_back(std::move(row));
  }
  return positions;
}

// The label that `next` would have after `before`, with an ellipsis if it goes on with that word.
std::string label_after(std::span<const TokenId> before, TokenId next, const Tokenizer& tokenizer) {
  constexpr size_t kContext = 8;  // Enough to reach a letter past its marks and their bytes.
  const auto context = before.last(std::min(before.size(), kContext));
  TokenIds ids(context.begin(), context.end());
  ids.push_back(next);
  const ShownText shown = show_tokens(ids, tokenizer);
  return (shown.words.back().begin < context.size() ? "…" : "") + shown.tokens.back().label;
}

CompactJson common_fields(const Maps& maps) {
  return {{"ids", maps.ids},
          {"prompt_length", maps.prompt_length},
          {"attention", maps.attention},
          {"window", maps.window}};
}

}  // namespace

void check_page_size(int64_t tokens, int64_t heads_in_all_snapshots, int64_t head_size) {
  const auto megabytes = [&](double length) {
    const double numbers = 3 * length * head_size + length * (length + 1) / 2;
    return heads_in_all_snapshots * numbers * sizeof(float) * 4 / 3 / 1e6;
  };
  if (megabytes(tokens) <= kMaxPageMegabytes) return;
  int64_t fitting = 0;
  while (megabytes(fitting + 1) <= kMaxPageMegabytes) ++fitting;
  throw UserError(
      "a page for {} tokens and {} heads would hold {:.1f} MB of numbers, and the limit is {} MB. "
      "Use at most {} tokens or fewer checkpoints, or write a .json file.",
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
  for (const Word& word : show_tokens(maps.ids, tokenizer).words) {
    json["words"].push_back(CompactJson::array({word.begin, word.end}));
  }
  json["predictions"] =
      for_each_prediction(last, [&](size_t, const Prediction& next) -> CompactJson {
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

std::string maps_page(const Maps& maps, const Tokenizer& tokenizer, HeadId head, int64_t query) {
  const size_t length = maps.ids.size();
  const ShownText shown = show_tokens(maps.ids, tokenizer);
  CompactJson json = common_fields(maps);
  json["head_size"] = maps.snapshots.back().heads.at(head.layer).at(head.head).q.size() / length;
  json["layer"] = head.layer;
  json["head"] = head.head;
  json["query"] = query < 0 ? std::ssize(maps.ids) - 1 : query;
  for (size_t at = 0; at < length; ++at) {
    json["tokens"].push_back({{"text", shown.tokens[at].text},
                              {"label", shown.tokens[at].label},
                              {"control", tokenizer.piece(maps.ids[at]).text.empty()}});
  }
  for (const Word& word : shown.words) {
    json["words"].push_back({{"begin", word.begin}, {"end", word.end}, {"label", word.label}});
  }
  const auto pack = [&](const HeadMap& map) { return packed_head(map, length); };
  const auto describe = [&](size_t at, const Prediction& next) -> CompactJson {
    return {{"id", next.id},
            {"label", label_after(std::span(maps.ids).first(at + 1), next.id, tokenizer)},
            {"probability", next.probability}};
  };
  for (const Snapshot& snapshot : maps.snapshots) {
    json["snapshots"].push_back({{"step", snapshot.step},
                                 {"heads", for_each_head(snapshot, pack)},
                                 {"predictions", for_each_prediction(snapshot, describe)}});
  }
  return assemble_page("inspector", json.dump());
}

}  // namespace intibah
