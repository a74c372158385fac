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

void read_json_lines(LineReader& lines, const TableQuery& query);
// `delimiter` stands unless the header shows another.
void read_delimited(LineReader& lines, char delimiter, const TableQuery& query);
// Keeps `share` at the part of the file that has been read.
void read_parquet(const fs::path& path, const TableQuery& query, double& share);

bool is_json_object(std::string_view line);

// Where each of `wanted` is among `names`, or -1. Letter case and outer spaces only decide between
// otherwise equal names.
std::vector<int64_t> find_fields(const Fields& names, const Fields& wanted,
                                 const std::string& file);

// Some of the names, in quotes, for a message.
std::string listed(const Fields& names, const char* between = ", ");

}  // namespace intibah
