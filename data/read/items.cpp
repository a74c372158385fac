// Tables whose rows are items of a test: minimal pairs and prompts.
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

// Each row has a value for each column, and its number as its position. An absent column is empty.
std::vector<Row> read_columns(InputFile& file, const std::vector<Column>& columns,
                              const ReadSettings& settings) {
  const LineCleaner cleaner(settings);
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
        throw NoTextField("{} has no field {}. Its fields are {}.{}", name,
                          listed(column.names, " or "), listed(names), advice);
      } else {
        chosen.push_back(-1);
      }
    }
  };
  // JSON Lines tells its names only at the end, so the rows wait.
  std::vector<Row> read, rows;
  file.read_table(
      {wanted, settings.keeps_columns, check, [&](Row row) { read.push_back(std::move(row)); }});

  for (int64_t number = 0; const auto& [values, position, all] : read) {
    ++number;
    if (file.is_spreadsheet() && std::ranges::all_of(values, is_blank)) continue;  // Its padding.
    Strings cells;
    for (const int64_t index : chosen) {
      const bool required = columns[cells.size()].required;
      cells.push_back(index < 0 ? "" : cleaner.clean(values[index]));
      if (!required || !is_blank(cells.back())) continue;
      throw UserError("{}, {}: \"{}\" is empty. Fill it in, or delete the row.", file.name(),
                      file.position(position), wanted[index]);
    }
    rows.push_back({cells, number, all});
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

// The cells are the two sentences, and perhaps the kind and the word that is agreed with.
MinimalPair pair_of(Strings cells, Origin origin, const std::string& usual_kind) {
  cells.resize(4);
  // A stray space would be scored as a token of one sentence alone.
  for (std::string& cell : cells) cell = tidied(cell);
  return {cells[0], cells[1], cells[2].empty() ? usual_kind : cells[2], cells[3],
          std::move(origin)};
}

std::vector<MinimalPair> built_in_pairs() {
  std::vector<MinimalPair> pairs;
  for (const auto& [name, content] : embedded_files()) {
    if (!name.starts_with("data/pairs/")) continue;
    const Strings rows = absl::StrSplit(content, '\n', absl::SkipEmpty());
    const Strings header = absl::StrSplit(rows[0], '\t');
    for (const std::string& row : std::span(rows).subspan(1)) {
      const Strings cells = absl::StrSplit(row, '\t');
      Origin origin{kBuiltInPairs, std::ssize(pairs) + 1};
      for (size_t i = 0; i < cells.size(); ++i) origin.columns.emplace_back(header.at(i), cells[i]);
      pairs.push_back(pair_of(cells, origin, ""));
    }
  }
  return pairs;
}

}  // namespace

std::vector<MinimalPair> read_pairs(const Strings& paths, const ReadSettings& settings) {
  Strings named = paths;
  std::vector<MinimalPair> pairs;
  if (std::erase(named, kBuiltInPairs) > 0) pairs = built_in_pairs();
  ReadCounts counts;
  const std::vector<Input> inputs = list_files(named, settings, counts);
  InputWarnings warnings(settings);
  for (const Input& input : inputs) try {
      InputFile file(input.path, settings);
      if (!file.is_table()) {
        throw NoTextField(
            "{} is not a table of pairs. Pass --format, or save it as .jsonl, .csv, .tsv or "
            ".parquet.",
            file.name());
      }
      const std::string kind = inputs.size() > 1 ? input.path.stem().string() : "unnamed";
      for (const auto& [cells, row, columns] :
           read_columns(file, pair_columns(settings.fields), settings)) {
        pairs.push_back(pair_of(cells, {input.path, row, columns}, kind));
        warnings.see(cells[0] + ' ' + cells[1]);
      }
      warnings.end_file(input.path, /*is_table=*/true);
    } catch (const NoTextField& error) {
      if (input.named) throw;
      warn("skipped: {}", error.what());
    }
  warnings.warn_of_all();
  if (pairs.empty()) throw UserError("found no pairs in {}.", some_of(paths));
  return pairs;
}

Strings read_prompts(const fs::path& path, const ReadSettings& settings) {
  InputFile file(path, settings);
  Strings prompts;
  if (file.is_table()) {
    const Strings names = settings.fields.empty() ? Strings{"prompt", "text"} : settings.fields;
    for (const Row& row : read_columns(file, {{names}}, settings)) prompts.push_back(row.values[0]);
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
