// Arrow's own JSON reader fails on long rows and misnumbers lines, so nlohmann parses each line.
#include <nlohmann/json.hpp>
#include <set>

#include "data/tables.h"

namespace intibah {
namespace {

using nlohmann::json;

// Rows may lack a field. If this many at the start all do, the file is taken not to have it.
constexpr int64_t kRowsToSearch = 10'000;

json parse_row(std::string_view line, const LineReader& lines, bool first) {
  std::string fault = "not an object";
  std::string advice = "JSON Lines has one whole object on each line";
  if (line.starts_with('[')) advice += "; convert an array with jq -c '.[]'";
  try {
    json row = json::parse(line);
    if (row.is_object()) return row;
  } catch (const json::parse_error& error) {
    fault = std::format("not valid JSON at byte {}", error.byte);
    const auto rest = line.substr(std::min(error.byte - 1, line.size()));
    if (rest.starts_with("NaN") || rest.starts_with("Infinity")) {
      advice = "Python writes NaN and Infinity, which JSON lacks: replace them with null";
    }
  } catch (const json::out_of_range&) {
    fault = "a number is too large";
  }
  const std::string message =
      std::format("{}, line {}: {}. {}.", lines.name(), lines.number(), fault, advice);
  // A folder's .json files are often settings, not text.
  if (first && format_extension(lines.name()) == ".json") throw NoTextField("{}", message);
  throw UserError("{}", message);
}

}  // namespace

bool is_json_object(std::string_view line) { return json::parse(line, nullptr, false).is_object(); }

void read_json_lines(LineReader& lines, const TableQuery& query) {
  std::set<std::string> seen;  // The names in the first rows, and any wanted one that comes later.
  bool found = false;
  int64_t rows = 0;
  while (const auto line = lines.next()) {
    if (is_blank(*line)) continue;
    json row = parse_row(*line, lines, rows++ == 0);
    Fields names;
    for (const auto& item : row.items()) names.push_back(item.key());
    if (!found) seen.insert(names.begin(), names.end());
    Fields values;
    for (const int64_t index : find_fields(names, query.wanted, lines.name())) {
      std::string& text = values.emplace_back();
      if (index < 0) continue;
      json& value = row[names[index]];
      if (!value.is_string() && !value.is_null()) {
        throw UserError("{}, line {}: \"{}\" is a JSON {}, not a string. Mend it, or use --field.",
                        lines.name(), lines.number(), names[index], value.type_name());
      }
      if (value.is_string()) text = std::move(value.get_ref<std::string&>());
      found = true;
      seen.erase(names[index]);  // Rows may spell it in several ways, which count as one.
      seen.insert(query.wanted[values.size() - 1]);
    }
    if (!found && rows == kRowsToSearch) break;
    query.visit(std::move(values), lines.number());
  }
  if (rows > 0) query.check({seen.begin(), seen.end()}, lines.name(), "");
}

}  // namespace intibah
