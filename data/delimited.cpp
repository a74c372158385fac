// CSV and TSV. Arrow splits a row into cells, but where a row ends is decided here, because after
// an unclosed quote Arrow's reader silently swallows the rows that follow.
#include <absl/strings/ascii.h>
#include <arrow/csv/parser.h>

#include <algorithm>

#include "data/tables.h"

namespace intibah {
namespace {

// A table of one column has no delimiter, so its commas are text.
constexpr char kNoDelimiter = '\0';

constexpr int kMostDelimiters = 1'000'000;

enum class Quote : uint8_t { closed, open, stray };

// The state at the end of `line`. A quote is stray if it closes a cell and text still follows.
Quote scan_quotes(std::string_view line, char delimiter, Quote state) {
  for (size_t at = 0; (at = line.find('"', at)) != std::string_view::npos; ++at) {
    if (state == Quote::closed) {
      if (at == 0 || line[at - 1] == delimiter) state = Quote::open;
    } else if (at + 1 == line.size() || line[at + 1] == delimiter) {
      state = Quote::closed;
    } else if (line[++at] != '"') {
      return Quote::stray;
    }
  }
  return state;
}

Fields split_cells(std::string_view row, char delimiter, bool quoting) {
  auto options = arrow::csv::ParseOptions::Defaults();
  options.delimiter = delimiter;
  options.quoting = quoting;
  arrow::csv::BlockParser parser(options, /*num_cols=*/-1, /*first_row=*/-1, /*max_num_rows=*/1);
  uint32_t parsed = 0;
  Fields cells;
  arrow::Status status = parser.ParseFinal(row, &parsed);
  if (status.ok()) {
    status = parser.VisitLastRow([&](const uint8_t* bytes, uint32_t size, bool /*quoted*/) {
      cells.emplace_back(bytes, bytes + size);
      return arrow::Status::OK();
    });
  }
  if (!status.ok()) throw std::runtime_error(status.message());
  return cells;
}

// Many programs write TSV, and lists of one column, with no quoting, so that a quote is only text.
// The first quote that is stray, or open at the end of its line, settles which kind a file is.
class RowReader {
 public:
  RowReader(LineReader& lines, char delimiter) : lines_(lines), delimiter_(delimiter) {
    if (delimiter != '\t' && delimiter != kNoDelimiter) quoting_ = true;
  }

  // The cells of the next row that is not a blank line, and none at the end.
  Fields next(size_t columns) {
    auto line = lines_.next();
    while (line && is_blank(*line)) line = lines_.next();
    if (!line) return {};
    first_line_ = lines_.number();
    std::string row(*line);
    check_cells(row);
    Quote state = scan_quotes(row, delimiter_, Quote::closed);
    if (!quoting_.has_value() && state != Quote::closed) {
      quoting_ = state == Quote::open && !ends_here(row, columns);
    }
    if (quoting_ == false) return split_cells(row, delimiter_, /*quoting=*/false);
    while (state == Quote::open && row.size() <= kLongestLine && (line = lines_.next())) {
      row.append("\n").append(*line);
      state = scan_quotes(*line, delimiter_, state);
    }
    if (state != Quote::closed) {
      throw UserError(
          "{}, line {}: a quoted cell is not closed properly by line {}. End it with a quote, and "
          "write each quote inside it as \"\".",
          lines_.name(), first_line_, lines_.number());
    }
    if (first_line_ < lines_.number()) check_cells(row);
    return split_cells(row, delimiter_, /*quoting=*/true);
  }

  int64_t first_line() const { return first_line_; }  // Of the last row.

 private:
  // A cell takes far more memory than its delimiter does.
  void check_cells(std::string_view row) const {
    if (row.size() <= kMostDelimiters || std::ranges::count(row, delimiter_) <= kMostDelimiters)
      return;
    throw UserError("{}, line {}: over the limit of {} delimiters in a row. Check --delimiter.",
                    lines_.name(), first_line_, kMostDelimiters);
  }

  // Whether a line with an open quote and the next are each a full row of TSV. The lines of one
  // quoted cell are so only if it holds tabs, and then nothing tells the two apart.
  bool ends_here(std::string_view line, size_t columns) {
    const auto is_full = [&](std::string_view row) {
      return std::cmp_equal(std::ranges::count(row, '\t') + 1, columns);
    };
    if (delimiter_ != '\t' || !is_full(line) || !is_full(lines_.peek().value_or(line)))
      return false;
    warn(
        "{}, line {}: a quote is not closed on its line, so quotes are read as text. "
        "If cells do span lines, save the table as CSV.",
        lines_.name(), first_line_);
    return true;
  }

  LineReader& lines_;
  char delimiter_;
  std::optional<bool> quoting_;
  int64_t first_line_ = 0;
};

// Excel's "sep=;" line decides. Otherwise it is the commonest candidate in the header. A first row
// that is no header has the commas of its text, so there `usual` need only be present.
char read_delimiter(LineReader& lines, char usual, bool has_header) {
  while (is_blank(lines.peek().value_or("end"))) lines.next();
  const std::string header(lines.peek().value_or(""));
  if (header.size() == 5 && header.starts_with("sep=")) {
    lines.next();
    return header.back();
  }
  std::string unquoted;
  for (bool quoted = false; const char byte : header) {
    quoted ^= byte == '"';
    if (!quoted) unquoted += byte;
  }
  const auto count = [&](char candidate) { return std::ranges::count(unquoted, candidate); };
  if (!has_header && (count(usual) > 0 || usual == '\t')) return usual;
  const char best = std::ranges::max({usual, '\t', ',', ';', '|'}, {}, count);
  return count(best) > 0 ? best : kNoDelimiter;
}

bool is_number(const std::string& text) {
  return !text.empty() && std::ranges::all_of(text, absl::ascii_isdigit);
}

// pandas names unnamed columns 0, 1, 2..., and then a wanted number is a name like any other.
bool is_header_of_numbers(const Fields& row, const Fields& wanted) {
  return std::ranges::all_of(row,
                             [](const auto& cell) { return cell.empty() || is_number(cell); }) &&
         std::ranges::count(row, wanted[0]) > 0;
}

}  // namespace

void read_delimited(LineReader& lines, char delimiter, char usual, const TableQuery& query) {
  const char shown = read_delimiter(lines, usual, !std::ranges::all_of(query.wanted, is_number));
  RowReader rows(lines, delimiter != 0 ? delimiter : shown);
  Fields header;
  do {
    header = rows.next(0);
    if (header.empty()) return;
  } while (std::ranges::all_of(header, is_blank));
  Fields cells;  // The first row, if it is no header.
  if (Fields numbers = column_numbers(header.size(), query.wanted);
      !numbers.empty() && !is_header_of_numbers(header, query.wanted)) {
    cells = std::exchange(header, numbers);
  }
  query.check(header, lines.name(),
              " The first row must be the header: delete any title above it. Without a header, "
              "give a column's number, from 1.");
  const auto indices = find_fields(header, query.wanted, lines.name());
  // Spreadsheets pad rows with empty cells, which may be there or not.
  int64_t named = std::ssize(header);
  while (is_blank(header[named - 1])) --named;

  if (cells.empty()) cells = rows.next(header.size());
  for (; !cells.empty(); cells = rows.next(header.size())) {
    if (std::ranges::all_of(cells, is_blank)) cells.resize(header.size());
    while (cells.size() > header.size() && is_blank(cells.back())) cells.pop_back();
    if (std::ssize(cells) < named || cells.size() > header.size()) {
      throw UserError(
          "{}, line {}: {} cells, but the first row has {}. Fill in the row, or put quotes around "
          "text that holds the delimiter or a line break.",
          lines.name(), rows.first_line(), cells.size(), header.size());
    }
    cells.resize(header.size());
    Fields values;
    for (const int64_t index : indices) values.push_back(index < 0 ? "" : cells[index]);
    query.visit(std::move(values), rows.first_line());
  }
}

}  // namespace intibah
