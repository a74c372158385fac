#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "base/error.h"
#include "base/terminal.h"
#include "data/lines.h"

// The readers of files whose rows have named fields.
namespace intibah {

// Thrown, before any row with text, for a table that lacks the fields or has another shape.
class NoTextField : public UserError {
 public:
  using UserError::UserError;
};

using Fields = std::vector<std::string>;

// What to take from a table.
struct TableQuery {
  Fields wanted;
  // Hears the names that the table has, and throws if they will not do. `advice` ends its message.
  std::function<void(const Fields& names, const std::string& file, std::string_view advice)> check;
  // Hears every row: a value for each wanted field, which is empty if it is missing or null, and
  // the row's line or number.
  std::function<void(Fields values, int64_t row)> visit;
};

// A wanted field may be nested, as "a.b". Lists are passed through, and their strings joined by
// line breaks. Both return how many halves of characters they replaced by U+FFFD.
int64_t read_json_lines(LineReader& lines, const TableQuery& query);
// The rows are the items of an array, or objects that follow one another, in any layout.
int64_t read_json(LineReader& lines, const TableQuery& query);
// With a `delimiter` of 0, it is `usual` unless the first row shows another. If the wanted fields
// are numbers, the first row is no header.
void read_delimited(LineReader& lines, char delimiter, char usual, const TableQuery& query);
// Keeps `share` at the part of the file that has been read.
void read_parquet(const fs::path& path, const TableQuery& query, double& share);

bool is_json_object(std::string_view line);

// Where each of `wanted` is among `names`, or -1. Letter case and outer spaces only decide between
// otherwise equal names.
std::vector<int64_t> find_fields(const Fields& names, const Fields& wanted,
                                 const std::string& file);

// Whether two names are the same but for letter case and outer spaces.
bool is_same_name(std::string_view first, std::string_view second);

// "1" to `count`, if each of `wanted` is among them. Otherwise none.
Fields column_numbers(size_t count, const Fields& wanted);

// Some of the names, in quotes, for a message.
std::string listed(const Fields& names, const char* between = ", ");

}  // namespace intibah
