// One head as a picture: an SVG figure, or a heat map for the terminal.
#include <absl/strings/ascii.h>
#include <unicode/utf8.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <format>

#include "inspect/page.h"

namespace intibah {
namespace {

constexpr int kCell = 40;         // The side of a square in the figure.
constexpr int kMaxNumbered = 24;  // With more tokens, colour alone gives the weights.
constexpr int kMaxFigureTokens = 512;

// One head of the last snapshot, between pieces or between words.
struct Picture {
  int length;
  std::string title;
  std::vector<Word> units;
  const Maps& maps;
  Tensor weights;  // [T, T]
  bool ablated;

  // The sum over the key's pieces, and the mean over the query's.
  float weight(int query, int key) const {
    const Tensor rows = weights.slice(0, units[query].begin, units[query].end);
    return rows.slice(1, units[key].begin, units[key].end).sum().item<float>() / rows.size(0);
  }
  bool masked(int query, int key) const {
    return key != query && !maps.sees(units[query].begin, units[key].end - 1);
  }
};

Picture picture_of(const Maps& maps, const MapsView& view) {
  check_figure_size(maps.length());
  std::vector<Word> units;
  units.reserve(maps.length());
  for (const ShownToken& token : maps.shown.tokens)
    units.push_back({units.size(), units.size() + 1, token.label});
  if (view.words) units = maps.shown.words;
  const HeadId id = view.head;
  const Snapshot& last = maps.snapshots.back();
  const bool ablated = last.ablated[id.layer][id.head].item<bool>();
  return {static_cast<int>(units.size()),
          std::format("layer {}, head {}{}", id.layer, id.head, ablated ? " (ablated)" : ""),
          units,
          maps,
          last.weights[id.layer][id.head],
          ablated};
}

// The pages' scale: the square root keeps small weights visible.
double strength(float weight) { return weight > 0 ? std::sqrt(std::min(weight, 1.0F)) : 0; }

struct Colour {
  int red, green, blue;
};

Colour heat(float weight) {
  const auto blend = [&](int paper, int full) {
    return static_cast<int>(std::lerp(paper, full, strength(weight)));
  };
  return {blend(250, 234), blend(246, 112), blend(238, 23)};
}

std::string svg_square(int x, int y, float weight) {
  const auto [red, green, blue] = heat(weight);
  return std::format(R"(<rect x="{}" y="{}" width="{}" height="{}" fill="#{:02x}{:02x}{:02x}"/>)",
                     x, y, kCell - 1, kCell - 1, red, green, blue);
}

std::string svg_cell(int x, int y, float weight, bool numbered) {
  if (!numbered) return svg_square(x, y, weight) + '\n';
  return svg_square(x, y, weight) +
         std::format("<text x=\"{}\" y=\"{}\">{:.2f}</text>\n", x + kCell / 2, y + 24, weight);
}

// LibreOffice ignores the attribute `direction`, so control characters set it instead.
std::string right_to_left(std::string_view text) { return std::format("\u202B{}\u202C", text); }

// Right to left, a label such as </s> or "3." would be scrambled.
std::string svg_label(std::string label) {
  // Firefox ignores a zero-width joiner beside a control character, so a tatweel shows the join.
  if (label.starts_with(kJoiner)) label.replace(0, kJoiner.size(), kTatweel);
  if (label.ends_with(kJoiner)) label.replace(label.rfind(kJoiner), kJoiner.size(), kTatweel);
  const bool is_ascii = label.size() > 1 && std::ranges::all_of(label, absl::ascii_isascii);
  return is_ascii ? escape_xml(label) : right_to_left(escape_xml(label));
}

// No font is at hand to measure with, so this allows a generous width for each character.
int widest_label(const std::vector<Word>& units) {
  int64_t longest = 0;
  for (const Word& unit : units) {
    longest = std::max<int64_t>(
        longest, std::ranges::count_if(unit.label, [](char byte) { return !U8_IS_TRAIL(byte); }));
  }
  return 12 * static_cast<int>(longest) + 24;
}

std::string terminal_cell(float weight, bool numbered, bool colour) {
  constexpr std::array kShades{"·", "░", "▒", "▓", "█"};
  std::string text = numbered ? std::format("{:3.0f} ", 100 * weight)
                     : colour ? " "
                              : kShades[std::lround(4 * strength(weight))];
  if (!colour) return text;
  const auto [red, green, blue] = heat(weight);
  return std::format("\x1b[30;48;2;{};{};{}m{}\x1b[0m", red, green, blue, text);
}

}  // namespace

void check_figure_size(int64_t tokens) {
  if (tokens <= kMaxFigureTokens) return;
  throw UserError(
      "a heat map holds at most {} tokens, and this text has {}. "
      "Shorten it, or write a .html or .json file.",
      kMaxFigureTokens, tokens);
}

std::string maps_svg(const Maps& maps, const MapsView& view) {
  const Picture picture = picture_of(maps, view);
  const int margin = widest_label(picture.units), side = picture.length * kCell;
  const int top = margin * 3 / 4 + 16, bottom = top + side;
  const int right = std::max(side + margin * 3 / 4, 8 * kCell);
  std::string svg = std::format(
      R"(<svg xmlns="http://www.w3.org/2000/svg" width="{0}" height="{1}" viewBox="0 0 {0} {1}" style="direction:ltr" fill="#20282b" font-family="'Noto Naskh Arabic', 'Geeza Pro', 'Segoe UI', sans-serif">
<title>Attention weights, {2}</title>
<rect width="100%" height="100%" fill="#fff"/>
<g font-size="13" text-anchor="middle">
)",
      right + margin, bottom + 140, picture.title);
  for (int query = 0; query < picture.length; ++query) {
    for (int key = 0; key < picture.length; ++key) {
      if (picture.masked(query, key)) continue;
      svg += svg_cell(right - (key + 1) * kCell, top + query * kCell, picture.weight(query, key),
                      picture.length <= kMaxNumbered);
    }
  }
  int x = right;
  for (const float weight : {0.0F, 0.05F, 0.25F, 0.5F, 1.0F}) {
    svg += svg_cell(x -= kCell, bottom + 84, weight, true);
  }
  svg += "</g>\n<g font-size=\"20\" xml:lang=\"ar\">\n";
  for (int at = 0; at < picture.length; ++at) {
    svg += std::format(R"svg(<text class="query" x="{1}" y="{2}">{0}</text>
<text class="key" text-anchor="end" transform="translate({3} {4}) rotate(45)">{0}</text>
)svg",
                       svg_label(picture.units[at].label), right + 10, top + at * kCell + 26,
                       right - at * kCell - kCell / 2, top - 8);
  }
  const std::string caption =
      std::format("الطبقة {}، الرأس {}{}: كل صف ينتبه إلى الأعمدة", view.head.layer, view.head.head,
                  picture.ablated ? " (معطّل)" : "");
  return svg + std::format(R"(</g>
<g font-size="14" fill="#5d676b" text-anchor="end">
<text x="{0}" y="{1}" xml:lang="ar">{3}</text>
<text x="{0}" y="{2}">{4}: rows attend to columns</text>
</g>
</svg>
)",
                           right, bottom + 40, bottom + 64, right_to_left(caption), picture.title);
}

// Labels come last on a line, where their width can't upset the grid. Every line starts with a
// Latin letter, so a terminal that guesses a line's direction lays them all out alike.
std::string maps_terminal(const Maps& maps, const MapsView& view, bool colour) {
  const Picture picture = picture_of(maps, view);
  const bool numbered = picture.length <= kMaxNumbered;
  std::string text = std::format("{}: {} that each query (row) gives each key (column)\nkey  ",
                                 picture.title, numbered ? "the percentage" : "the weight");
  for (int key = 0; key < picture.length; key += numbered ? 1 : 10) {
    text += numbered ? std::format("{:3} ", key) : std::format("{:<10}", key);
  }
  for (int query = 0; query < picture.length; ++query) {
    text += std::format("\nq{:<4}", query);
    for (int key = 0; key < picture.length; ++key) {
      text += picture.masked(query, key)
                  ? std::string(numbered ? 4 : 1, ' ')
                  : terminal_cell(picture.weight(query, key), numbered, colour);
    }
    text += "  " + picture.units[query].label;
  }
  if (!numbered) {
    text += "\nscale";
    for (const float weight : {0.0F, 0.05F, 0.25F, 0.5F, 1.0F}) {
      text += std::format("  {} {}", terminal_cell(weight, false, colour), weight);
    }
  }
  return text + '\n';
}

}  // namespace intibah
