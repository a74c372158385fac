// Works out how a table should be read, by reading its first rows.
#include <absl/strings/str_replace.h>
#include <unicode/uscript.h>

#include "base/utf8.h"
#include "data/read/formats.h"

namespace intibah {
namespace {

constexpr size_t kTrialRows = 100;

int64_t arabic_letters(std::string_view text) {
  int64_t letters = 0;
  for (size_t at = 0; at < text.size();) {
    if (uscript_hasScript(next_character(text, at), USCRIPT_ARABIC)) ++letters;
  }
  return letters;
}

// The first rows with all their cells, or none if the file cannot be read in this way.
std::vector<Columns> first_rows(const fs::path& path, const ReadSettings& settings,
                                const std::string& field) {
  struct HasEnough {};
  std::vector<Columns> rows;
  if (path == "-") return rows;  // Standard input can be read only once.
  try {
    InputFile(path, settings)
        .read_table({{field},
                     /*keeps_columns=*/true,
                     [](auto&&...) {},
                     [&](Row row) {
                       rows.push_back(std::move(row.columns));
                       if (rows.size() == kTrialRows) throw HasEnough();
                     }});
  } catch (const HasEnough&) {
    return rows;
  } catch (const UserError&) {
    return {};
  }
  return rows;
}

// The column with the most Arabic letters, or "" if none has any. A nested one cannot be named.
std::string most_arabic_column(const std::vector<Columns>& rows) {
  std::map<std::string, int64_t> letters{{"", 0}};
  for (const Columns& row : rows) {
    for (const auto& [name, cell] : row) {
      if (!cell.starts_with("{\"") && !cell.starts_with("[{"))
        letters[name] += arabic_letters(cell);
    }
  }
  return std::ranges::max_element(letters, {}, [](const auto& entry) { return entry.second; })
      ->first;
}

// A table's first row is taken for its header, unless it has a number, or a sentence in the Arabic
// column.
std::string field_of_cells(const std::vector<Columns>& rows) {
  const std::string number = most_arabic_column(rows);
  if (number.empty()) return "";
  const std::string& first =
      std::ranges::find(rows[0], number, &Columns::value_type::first)->second;
  const bool is_sentence = arabic_letters(first) > 0 && first.find(' ') != std::string::npos;
  const bool has_number = std::ranges::any_of(
      rows[0], [](const auto& column) { return RE2::FullMatch(column.second, R"(-?[\d.]+)"); });
  return is_sentence || has_number || is_blank(first) ? number : first;
}

}  // namespace

std::string shell_word(const std::string& text) {
  static const RE2 plain(R"([\pL\pN_./-]+)");
  if (RE2::FullMatch(text, plain)) return text;
  return '\'' + absl::StrReplaceAll(text, {{"'", "'\\''"}}) + '\'';
}

std::string field_flag(const fs::path& path, const ReadSettings& settings, Format format) {
  const std::string field = format == Format::csv || format == Format::tsv
                                ? field_of_cells(first_rows(path, settings, "1"))
                                : most_arabic_column(first_rows(path, settings, "text"));
  return field.empty() ? "" : "--field " + shell_word(field);
}

std::string table_flags(const fs::path& path, ReadSettings settings) {
  const std::vector<std::pair<Format, std::string>> ways{{Format::jsonl, ""},
                                                         {Format::tsv, ""},
                                                         {Format::csv, "|"},
                                                         {Format::csv, ";"},
                                                         {Format::csv, ","}};
  for (const auto& [format, delimiter] : ways) {
    settings.format = format;
    settings.delimiter = delimiter;
    const std::vector<Columns> rows = first_rows(path, settings, "1");
    if (rows.empty() || (format != Format::jsonl && rows[0].size() < 2)) continue;
    const std::string field = field_flag(path, settings, format);
    if (field.empty()) continue;
    return std::format("--format {} {}{}", name_of(format),
                       delimiter.empty() ? "" : "--delimiter '" + delimiter + "' ", field);
  }
  return "";
}

}  // namespace intibah
