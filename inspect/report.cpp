#include "inspect/report.h"

#include <algorithm>
#include <span>
#include <sstream>

#include "base/json.h"
#include "inspect/page.h"

namespace intibah {
namespace {

using Json = nlohmann::ordered_json;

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

// At most kMaxPoints of [step, value], each summarising a run of neighbours.
Json thin(Points points, Point (*summarise)(Points)) {
  const size_t run = (points.size() + kMaxPoints - 1) / kMaxPoints;
  Json curve = Json::array();
  for (size_t at = 0; at < points.size(); at += run) {
    const Point point = summarise(points.subspan(at, std::min(run, points.size() - at)));
    curve.push_back({point.step, point.value});
  }
  return curve;
}

}  // namespace

std::string report_page(std::string_view metrics, std::string_view config,
                        const std::vector<std::string>& samples, const RunStatus& status) {
  std::vector<Point> loss, val_loss, val_bits;
  Json last = Json::object();
  std::istringstream lines{std::string(metrics)};
  for (std::string line; std::getline(lines, line);) {
    // A line that a crash cut short must not cost the report, or the run that is writing it.
    Json row = parse_json(line);
    if (!row.is_object() || !row["step"].is_number()) continue;
    const auto collect = [&](const char* field, std::vector<Point>& points) {
      if (row[field].is_number()) points.push_back({row["step"], row[field]});
    };
    collect("loss", loss);
    collect("val_loss", val_loss);
    collect("val_bits_per_byte", val_bits);
    last = std::move(row);
  }
  // Validation keeps its lowest points, so that the best score on the page is a real one.
  const Json data = {{"loss", thin(loss, mean)},
                     {"val_loss", thin(val_loss, lowest)},
                     {"val_bits_per_byte", thin(val_bits, lowest)},
                     {"last", last},
                     {"config", config},
                     {"samples", samples},
                     {"state", status.state},
                     {"error", status.error}};
  return assemble_page("report", json_line(data));
}

}  // namespace intibah
