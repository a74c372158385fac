// Reads the attention maps that any program wrote for any model.
#include <absl/strings/str_replace.h>

#include "base/json.h"
#include "base/terminal.h"
#include "base/utf8.h"
#include "inspect/maps.h"

namespace intibah {
namespace {

constexpr size_t kLargestMapsFile = 256'000'000;

// The items of `value`, if it is a list of `count` things.
// With a count of 0, any number but none will do.
std::span<const nlohmann::json> list_in(const JsonFile& file, const nlohmann::json& value,
                                        std::string_view field, size_t count,
                                        std::string_view things) {
  if (value.is_array() && !value.empty() && (count == 0 || value.size() == count))
    return value.get_ref<const nlohmann::json::array_t&>();
  throw file.fault(std::format(
      "'{}' must be a list of {}{}, and is {}", field, count > 0 ? std::format("{} ", count) : "",
      things, value.is_array() ? std::format("a list of {}", value.size()) : "not a list"));
}

Tensor read_head(const JsonFile& file, const nlohmann::json& rows, const std::string& field,
                 size_t length) {
  std::vector<float> weights;
  if (rows.is_array() && !rows.empty() && rows[0].is_array() && rows[0].size() != rows.size() &&
      rows[0].size() == rows.back().size()) {
    throw UserError(
        "the maps are {} by {}, and must be square. Cross-attention, from one text to another, "
        "cannot be shown. Give a model's self-attention.",
        rows.size(), rows[0].size());
  }
  list_in(file, rows, field, length, "rows, one for each piece");
  for (size_t query = 0; query < length; ++query) {
    const std::string row = std::format("{}[{}]", field, query);
    for (const auto& weight : list_in(file, rows[query], row, length, "weights")) {
      if (!weight.is_number() || weight < 0 || weight > 1.001) {
        throw file.fault(
            std::format("'{}[{}]' is not a weight from 0 to 1", row, weights.size() % length));
      }
      weights.push_back(weight);
    }
  }
  return torch::tensor(weights).view({-1, static_cast<int64_t>(length)});
}

// How many lists deep the first number lies.
size_t axes_of(const nlohmann::json& value) {
  return value.is_array() && !value.empty() ? 1 + axes_of(value[0]) : 0;
}

// transformers leaves a batch axis of one text in its attention weights.
const nlohmann::json& without_batch_axis(const nlohmann::json& value, size_t axes) {
  // NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): it is a part of the open file.
  return value.size() == 1 && axes_of(value) > axes ? value[0] : value;
}

Snapshot read_weights(const JsonFile& file, size_t length) {
  if (!file.has("weights")) throw file.fault("it has no field 'weights'");
  Tensors layers;
  for (const auto& layer :
       list_in(file, without_batch_axis(file.root()["weights"], 4), "weights", 0, "layers")) {
    const std::string field = std::format("weights[{}]", layers.size());
    Tensors heads;
    for (const auto& rows : list_in(file, without_batch_axis(layer, 3), field,
                                    layers.empty() ? 0 : layers[0].size(0), "heads"))
      heads.push_back(read_head(file, rows, std::format("{}[{}]", field, heads.size()), length));
    layers.push_back(torch::stack(heads));
  }
  const Tensor weights = torch::stack(layers);
  return {.weights = weights,
          .qkv = torch::empty({3, weights.size(0), weights.size(1), weights.size(2), 0}),
          .ablated = torch::zeros({weights.size(0), weights.size(1)}, torch::kBool)};
}

ShownText show_by_offsets(const JsonFile& file, const std::vector<std::string>& names) {
  const auto text = file.get<std::string>("text");
  const size_t length = std::ranges::count_if(text, [](char byte) { return !U8_IS_TRAIL(byte); });
  const auto offsets =
      list_in(file, file.root()["offsets"], "offsets", names.size(), "pairs, one for each piece");
  std::vector<TokenSpan> spans;
  TokenSpan last{};  // Of those that have text.
  for (const std::string& name : names) {
    const std::string field = std::format("offsets[{}]", spans.size());
    const auto pair = list_in(file, offsets[spans.size()], field, 2, "numbers");
    if (!pair[0].is_number_unsigned() || !pair[1].is_number_unsigned() || pair[0] > pair[1] ||
        pair[1] > length) {
      throw file.fault(std::format("'{}' is not a [begin, end) within the {} code points of 'text'",
                                   field, length));
    }
    TokenSpan& span = spans.emplace_back(name, pair[0], pair[1]);
    if (span.begin == span.end) continue;
    // Neighbours share a character if each has some of its bytes.
    if (span.begin + 1 < last.end || span.begin < last.begin) {
      throw file.fault(
          std::format("'{}' goes back in 'text'. Offsets count from the start of the text, and "
                      "must not restart at each word, as is_split_into_words makes them",
                      field));
    }
    last = span;
  }
  // Some tokenizers give a lone space no text, or the letter after it. It gets the gap instead.
  for (size_t at = 1; at + 1 < spans.size(); ++at) {
    const bool misplaced = spans[at].begin == spans[at + 1].begin;
    if (misplaced && (names[at] == "▁" || names[at] == "Ġ"))
      spans[at] = {"␣", spans[at - 1].end, spans[at].begin};
  }
  return show_spans(text, spans);
}

// With no offsets, the labels can only come from the pieces' spelling: sentencepiece's, or else a
// word each, as in WordPiece.
ShownText show_by_spelling(const std::vector<std::string>& names) {
  const auto any_starts = [&](std::string_view sign) {
    return std::ranges::any_of(names, [&](const auto& name) { return name.starts_with(sign); });
  };
  if (any_starts("Ġ")) warn("these pieces spell bytes. Add 'text' and 'offsets', to see letters.");
  const bool spells_spaces = any_starts("▁") || any_starts(" ") || names[0] == "<s>";
  std::vector<Piece> pieces;
  for (const std::string& name : names) {
    std::string text = absl::StrReplaceAll(name, {{"▁", " "}});
    const bool bracketed = name.size() > 2 && ((name[0] == '<' && name.back() == '>') ||
                                               (name[0] == '[' && name.back() == ']'));
    if (bracketed && name.starts_with("<0x") && name.size() == 6) {
      text = static_cast<char>(std::strtol(&name[3], nullptr, 16));
    } else if (bracketed) {
      text.clear();
    } else if (!spells_spaces && !pieces.empty()) {
      text = name.starts_with("##") ? name.substr(2) : ' ' + name;
    }
    pieces.push_back({.name = name, .text = text});
  }
  return show_pieces(pieces);
}

}  // namespace

Maps read_maps(const fs::path& path) {
  if (fs::is_regular_file(path) && fs::file_size(path) > kLargestMapsFile) {
    throw UserError("{} is over the limit of {} MB. Keep fewer tokens or layers.", path.string(),
                    kLargestMapsFile / 1'000'000);
  }
  const JsonFile file(path,
                      "It must be UTF-8 JSON, without NaN, that holds 'pieces' and 'weights' as "
                      "[layer][head][query][key].");
  const auto names = file.get<std::vector<std::string>>("pieces");
  if (names.empty() || std::ranges::count(names, "") > 0)
    throw file.fault("'pieces' is empty, or holds an empty piece");
  Maps maps{.prompt_length = std::ssize(names)};
  maps.snapshots.push_back(read_weights(file, names.size()));
  maps.shown = file.has("offsets") ? show_by_offsets(file, names) : show_by_spelling(names);
  const Tensor& weights = maps.snapshots[0].weights;
  if (weights.triu(1).any().item<bool>()) {
    maps.attention = "encoder";
  } else if (file.has("window")) {
    maps.window = std::max<int64_t>(0, file.get<int64_t>("window"));
    if (maps.window > 0 && weights.tril(-maps.window).any().item<bool>())
      throw file.fault("'weights' reach past 'window'");
  }
  return maps;
}

}  // namespace intibah
