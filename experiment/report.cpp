// What a run says of itself: its summary, its report page and its model's card.
#include <absl/strings/ascii.h>

#include "base/json.h"
#include "experiment/run.h"
#include "inspect/grammar.h"
#include "inspect/page.h"

namespace intibah {
namespace {

constexpr size_t kMaxPoints = 1000;  // About one for each pixel of a chart.

struct Point {
  double step, value;
};
using Points = std::span<const Point>;

Point mean(Points points) {
  Point sum{};
  for (const Point& point : points) sum = {sum.step + point.step, sum.value + point.value};
  return {sum.step / points.size(), sum.value / points.size()};
}

Point lowest(Points points) { return *std::ranges::min_element(points, {}, &Point::value); }

size_t points_merged(Points points) { return (points.size() + kMaxPoints - 1) / kMaxPoints; }

// At most kMaxPoints of [step, value], each summarising a run of neighbours.
nlohmann::json thin(Points points, Point (*summarise)(Points)) {
  const size_t run = points_merged(points);
  nlohmann::json curve = nlohmann::json::array();
  for (size_t at = 0; at < points.size(); at += run) {
    const Point point = summarise(points.subspan(at, std::min(run, points.size() - at)));
    curve.push_back({point.step, point.value});
  }
  return curve;
}

std::string fill(std::string_view text, const auto&... values) {
  return std::vformat(text, std::make_format_args(values...));
}

std::string data_row(std::string_view name, const fs::path& tokens) {
  const TokenHeader header = TokenFile(tokens).header();
  return std::format("| {} | {} | {} |\n", name, header.text_bytes, header.count);
}

// Only those that describe the model. The others name the user's files, columns or computer.
std::string settings_rows(Settings& settings) {
  std::string rows;
  for (const Setting& setting : all_settings(settings)) {
    const bool unused =
        setting.name == "window" && settings.model.attention != AttentionKind::window;
    const bool tells = setting.group == Group::model || setting.group == Group::training ||
                       setting.type == Setting::Type::literal;
    if (tells && !unused && !may_change_on_resume(setting.name))
      rows += std::format("| `{}` | {} |\n", setting.name, setting.get()[0]);
  }
  return rows;
}

// A base model is named by its run or its folder alone, since a path is private.
std::string origin_of(const std::string& base) {
  if (base.empty()) return "from scratch";
  const auto run = RunFolder::owner_of(base);
  std::string name = as_utf8((run ? run->root() : fs::path(base)).filename());
  std::erase_if(name, [](char byte) { return byte == '`' || absl::ascii_iscntrl(byte); });
  return std::format("by fine-tuning the model `{}`", name);
}

}  // namespace

std::string RunSummary::json() const {
  nlohmann::ordered_json fields = {
      {"steps", steps},           {"tokens", tokens},
      {"seconds", seconds},       {"tokens_per_second", tokens_per_second},
      {"parameters", parameters}, {"best_step", best_step},
      {"val_loss", score.loss},   {"val_bits_per_byte", score.bits_per_byte}};
  if (initial_bits_per_byte) fields["initial_bits_per_byte"] = *initial_bits_per_byte;
  return json_line(fields);
}

std::string RunSummary::text(const RunFolder& run) const {
  const std::string before =
      initial_bits_per_byte ? std::format(", against {:.3f} before", *initial_bits_per_byte) : "";
  return std::format(
      "Trained {} steps in {}, at {:.0f} tokens a second.\n"
      "The best model, from step {}, scores {:.3f} bits per byte{}: {}\nCurves and samples: {}\n",
      steps, duration_text(seconds), tokens_per_second, best_step, score.bits_per_byte, before,
      run.model().string(), run.report().string());
}

std::string report_page(std::span<const Metrics> metrics, std::string_view config,
                        const Strings& samples, std::string_view state, std::string_view error,
                        const std::optional<RunSummary>& summary) {
  std::vector<Point> loss, val_loss, val_bits;
  for (const Metrics& one : metrics) {
    loss.emplace_back(one.step, one.loss);
    if (!one.validation) continue;
    val_loss.emplace_back(one.step, one.validation->loss);
    val_bits.emplace_back(one.step, one.validation->bits_per_byte);
  }
  const Metrics last = metrics.empty() ? Metrics() : metrics.back();
  // Validation keeps its lowest points, so that the best score on the page is a real one.
  nlohmann::json data = {{"loss", thin(loss, mean)},
                         {"steps_averaged", points_merged(loss)},
                         {"val_loss", thin(val_loss, lowest)},
                         {"val_bits_per_byte", thin(val_bits, lowest)},
                         {"last",
                          {{"step", last.step},
                           {"tokens", last.tokens},
                           {"epoch", last.epoch},
                           {"seconds", last.seconds},
                           {"tokens_per_second", last.tokens_per_second}}},
                         {"config", config},
                         {"samples", samples},
                         {"state", state},
                         {"error", error}};
  if (!loss.empty()) data["last"]["loss"] = last.loss;
  if (!val_loss.empty()) data["last"]["val_loss"] = val_loss.back().value;
  if (summary) data["best"] = {summary->best_step, summary->score.bits_per_byte};
  return assemble_page("report", json_line(data));
}

std::string model_card(const Model& model, Settings settings, const DataFolder& data,
                       const RunSummary& summary) {
  const bool standard = model.gpt->is_standard();
  const Accuracy grammar = PairsTest(read_pairs({kBuiltInPairs}), model).run(model.options).overall;
  const auto& files = embedded_files();
  return fill(files.at("experiment/card.md"), standard ? "library_name: transformers\n" : "",
              summary.parameters / 1e6, origin_of(settings.init), summary.tokens / 1e6,
              duration_text(summary.seconds), summary.best_step, data_row("Training", data.train()),
              data_row("Validation", data.val()), summary.score.bits_per_byte, summary.score.loss,
              grammar.pairs, 100 * grammar.share(), settings_rows(settings),
              standard ? std::string(files.at("experiment/card-transformers.md"))
                       : std::format("\nIt does not load in `transformers`: {}.\n",
                                     model.gpt->difference_from_standard()));
}

}  // namespace intibah
