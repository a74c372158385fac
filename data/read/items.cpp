
#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>

#include "data/read/formats.h"

namespace intibah {
namespace {

// A column of a table, under the first of its names that the table has.
struct Column {
  Strings names;
  bool required = true;  // Otherwise the column may be absent, and its cells empty.
};

// For each row, a value for each column. That of an absent column is empty.
std::vector<Strings> read_columns(InputFile& file, const std::vector<Column>& columns,
                                  const ReadSettings& settings) {
  const Remover remover(settings.removals);
  Strings wanted;
  for (const Column& column : columns)
    wanted.insert(wanted.end(), column.names.begin(), column.names.end());
  std::vector<int64_t> chosen;  // For each column, its index in `wanted`, or -1.
  const auto check = [&](const Strings& names, const std::string& name, std::string_view advice) {
    for (const Column& column : columns) {
      const auto present = std::ranges::find_if(column.names, [&](const std::string& one) {
        return find_fields(names, {one}, name)[0] >= 0;
      });
      if (present != column.names.end()) {
        chosen.push_back(std::ranges::find(wanted, *present) - wanted.begin());
      } else if (column.required) {
        throw UserError("{} has no field {}. Its fields are {}.{}", name,
                        listed(column.names, " or "), listed(names), advice);
      } else {
        chosen.push_back(-1);
      }
    }
  };
  // JSON Lines tells its names only at the end, so the rows wait.
  std::map<int64_t, Strings> read;
  file.read_table(
      {wanted, check, [&](Strings values, int64_t row) { read[row] = std::move(values); }});

  std::vector<Strings> rows;
  for (const auto& [row, values] : read) {
    if (file.is_spreadsheet() && std::ranges::all_of(values, is_blank)) continue;  // Its padding.
    Strings& cells = rows.emplace_back();
    for (const int64_t index : chosen) {
      const bool required = columns[cells.size()].required;
      cells.push_back(index < 0 ? "" : remover.clean(values[index]));
      if (!required || !is_blank(cells.back())) continue;
      throw UserError("{}, {}: \"{}\" is empty. Fill it in, or delete the row.", file.name(),
                      file.position(row), wanted[index]);
    }
  }
  return rows;
}

std::vector<Column> pair_columns(const Strings& fields) {
  if (fields.empty()) {
    return {{{"sentence_good", "sen"}},
            {{"sentence_bad", "wrong_sen"}},
            {{"linguistics_term", "phenomenon"}, false},
            {{"agrees_with"}, false}};
  }
  if (fields.size() != 2 && fields.size() != 3)
    throw UsageError(
        "give --field for the good sentence, for the bad one, and perhaps for the kind.");
  std::vector<Column> columns;
  for (const std::string& name : fields) columns.push_back({{name}});
  return columns;
}

std::vector<MinimalPair> built_in_pairs() {
  std::vector<MinimalPair> pairs;
  for (const auto& [name, content] : embedded_files()) {
    if (!name.starts_with("data/pairs/")) continue;
    const std::string_view rows = content.substr(content.find('\n'));
    for (const std::string_view row : absl::StrSplit(rows, '\n', absl::SkipEmpty())) {
      Strings cells = absl::StrSplit(row, '\t');
      cells.resize(4);
      pairs.push_back({cells[0], cells[1], cells[2], cells[3]});
    }
  }
  return pairs;
}

}  // namespace

std::vector<MinimalPair> read_pairs(const fs::path& path, const ReadSettings& settings) {
  if (path == kBuiltInPairs) return built_in_pairs();
  InputFile file(path, settings);
  if (!file.is_table()) {
    throw UserError(
        "{} is not a table of pairs. Pass --format, or save it as .jsonl, .csv, .tsv or "
        ".parquet.",
        file.name());
  }
  std::vector<MinimalPair> pairs;
  for (Strings& row : read_columns(file, pair_columns(settings.fields), settings)) {
    row.resize(4);
    // A stray space would be scored as a token of one sentence alone.
    for (std::string& cell : row) absl::StripAsciiWhitespace(&cell);
    pairs.push_back({row[0], row[1], row[2].empty() ? "unnamed" : row[2], row[3]});
  }
  if (pairs.empty()) throw UserError("{} holds no pairs.", file.name());
  return pairs;
}

Strings read_prompts(const fs::path& path, const ReadSettings& settings) {
  InputFile file(path, settings);
  Strings prompts;
  if (file.is_table()) {
    const Strings names = settings.fields.empty() ? Strings{"prompt", "text"} : settings.fields;
    for (const Strings& row : read_columns(file, {{names}}, settings)) prompts.push_back(row[0]);
  } else {
    while (const auto line = file.lines().next()) {
      // A space at a line's end cannot be seen, and as a token of its own it misleads the model.
      if (!is_blank(*line)) prompts.emplace_back(absl::StripTrailingAsciiWhitespace(*line));
    }
  }
  if (prompts.empty()) throw UserError("{} holds no prompts.", file.name());
  return prompts;
}

}  // namespace intibah
