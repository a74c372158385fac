// CSV and TSV. Arrow's reader is not used, because it silently swallows the rows that follow an
// unclosed quote.
#include <absl/strings/ascii.h>

#include "data/read/formats.h"

namespace intibah {
namespace {

// A table of one column has no delimiter, so its commas are text.
constexpr char kNoDelimiter = '\0';

// A cell takes far more memory than its delimiter does.
constexpr size_t kMostDelimiters = 1'000'000;

// How a line ends. A quote is stray if it closes a cell and text still follows.
enum class Quote : uint8_t { closed, open, stray };

// Many programs write TSV, and lists of one column, with no quoting, so that a quote is only text.
// The first quote that is stray, or open at the end of its line, settles which kind a file is.
class RowReader {
 public:
  RowReader(LineReader& lines, char delimiter) : lines_(lines), delimiter_(delimiter) {
    if (delimiter != '\t' && delimiter != kNoDelimiter) quoting_ = true;
  }

  // The cells of the next row, and none at the end. A blank line is a row only in a table of one
  // column, where that is how an empty cell is saved.
  Strings next(size_t columns) {
    auto line = lines_.next();
    while (line && is_blank(*line) && columns != 1) line = lines_.next();
    if (!line) return {};
    first_line_ = lines_.number();
    const std::string first(*line);
    Strings cells(1);
    Quote state = split(first, Quote::closed, cells);
    if (!quoting_.has_value() && state != Quote::closed) {
      quoting_ = state == Quote::open && !ends_here(first, columns);
      cells = Strings(1);
      state = split(first, Quote::closed, cells);
    }
    size_t bytes = first.size();
    while (state == Quote::open && bytes <= kLongestLine && (line = lines_.next())) {
      bytes += line->size() + 1;
      cells.back() += '\n';
      state = split(*line, state, cells);
    }
    if (state != Quote::closed) {
      throw UserError(
          "{}, line {}: a quoted cell is not closed properly by line {}. End it with a quote, and "
          "write each quote inside it as \"\".",
          lines_.name(), first_line_, lines_.number());
    }
    return cells;
  }

  int64_t first_line() const { return first_line_; }  // Of the last row.

 private:
  // Adds a line to the last of `cells`, and starts a new one at each delimiter.
  Quote split(std::string_view line, Quote state, Strings& cells) const {
    for (size_t at = 0; at < line.size() && cells.size() <= kMostDelimiters; ++at) {
      const bool opens_cell = at == 0 || line[at - 1] == delimiter_;
      if (state == Quote::closed && line[at] == delimiter_) {
        cells.emplace_back();
      } else if (state == Quote::closed && line[at] == '"' && opens_cell && quoting_ != false) {
        state = Quote::open;
      } else if (state == Quote::closed || line[at] != '"') {
        cells.back() += line[at];
      } else if (at + 1 == line.size() || line[at + 1] == delimiter_) {
        state = Quote::closed;
      } else {
        if (line[++at] != '"') return Quote::stray;
        cells.back() += '"';
      }
    }
    if (cells.size() <= kMostDelimiters) return state;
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

// Excel's "sep=;" line decides. Otherwise it is the commonest candidate in the header. Without a
// header, the first row may hold more commas than delimiters, so `usual` wins if it is there at
// all.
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
bool is_header_of_numbers(const Strings& row, const Strings& wanted) {
  return std::ranges::all_of(row,
                             [](const auto& cell) { return cell.empty() || is_number(cell); }) &&
         std::ranges::count(row, wanted[0]) > 0;
}

}  // namespace

void read_csv(LineReader& lines, char delimiter, char usual, const TableQuery& query) {
  const char shown = read_delimiter(lines, usual, !std::ranges::all_of(query.wanted, is_number));
  RowReader rows(lines, delimiter != 0 ? delimiter : shown);
  Strings header;
  do {
    header = rows.next(0);
    if (header.empty()) return;
  } while (std::ranges::all_of(header, is_blank));
  Strings cells;  // The first row, if it is no header.
  if (Strings numbers = column_numbers(header.size(), query.wanted);
      !numbers.empty() && !is_header_of_numbers(header, query.wanted)) {
    cells = header;
    header = numbers;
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
    Row row{.position = rows.first_line()};
    for (const int64_t index : indices) row.values.push_back(index < 0 ? "" : cells[index]);
    for (int64_t i = 0; query.keeps_columns && i < named; ++i)
      row.columns.emplace_back(absl::StripAsciiWhitespace(header[i]), cells[i]);
    query.visit(std::move(row));
  }
}

}  // namespace intibah
