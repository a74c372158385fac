#pragma once

#include "base/terminal.h"
#include "data/read/read.h"
#include "experiment/output.h"

namespace intibah {

// A CSV file of results, beside the number and the columns of the row that each came from.
class ResultsFile {
 public:
  // Throws UserError, before any work is done, for a path that cannot be used.
  ResultsFile(const fs::path& path, std::string_view command, bool overwrite, Strings names)
      : file_(path, command, overwrite), names_(std::move(names)) {
    if (path.extension() != ".csv") throw UsageError("-o writes a table, so end its name in .csv.");
  }

  // `origin` must last until write().
  void add(const Origin& origin, Strings results) {
    rows_.emplace_back(&origin, std::move(results));
  }

  void write() const {
    const bool names_files = !rows_.empty() && rows_[0].first->file != rows_.back().first->file;
    Table table{names_files ? Strings{"file", "row"} : Strings{"row"}};
    const Strings first_names = table[0];
    for (const auto& [origin, results] : rows_) {
      Strings cells{std::to_string(origin->row)};
      if (names_files) cells.insert(cells.begin(), origin->file);
      std::set<std::string> taken(names_.begin(), names_.end());
      taken.insert(first_names.begin(), first_names.end());
      for (auto [name, cell] : origin->columns) {
        while (!taken.insert(name).second) name += ".1";  // As R and pandas rename a second column.
        const size_t column = std::ranges::find(table[0], name) - table[0].begin();
        if (column == table[0].size()) table[0].push_back(name);
        cells.resize(table[0].size());
        cells[column] = cell;
      }
      table.push_back(std::move(cells));
    }
    const size_t width = table[0].size();
    for (size_t n = 0; n < table.size(); ++n) {
      const Strings& results = n == 0 ? names_ : rows_[n - 1].second;
      table[n].resize(width);
      table[n].insert(table[n].end(), results.begin(), results.end());
    }
    file_.write(csv_text(table));
  }

 private:
  OutputFile file_;
  Strings names_;
  std::vector<std::pair<const Origin*, Strings>> rows_;
};

}  // namespace intibah
