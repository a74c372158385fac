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

// Hears every row: the wanted fields' values, in which a missing or null one is empty, and the
// row's line or number.
using VisitRow = std::function<void(Fields values, int64_t row)>;

void read_json_lines(LineReader& lines, const Fields& wanted, const VisitRow& visit);
// `delimiter` stands unless the header shows another.
void read_delimited(LineReader& lines, char delimiter, const Fields& wanted, const VisitRow& visit);
// Keeps `share` at the part of the file that has been read.
void read_parquet(const fs::path& path, const Fields& wanted, const VisitRow& visit, double& share);

bool is_json_object(std::string_view line);

// Where `wanted` is among `names`, or -1. Letter case and outer spaces only decide between
// otherwise equal names.
int64_t find_field(const Fields& names, const std::string& wanted, const std::string& file);

// Where the wanted fields are, in their order. Warns if some are absent, and throws NoTextField,
// with `advice` at the end, if all are.
std::vector<size_t> find_fields(const Fields& names, const Fields& wanted, const std::string& file,
                                std::string_view advice = "");

}  // namespace intibah
