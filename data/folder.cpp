#include "data/folder.h"

#include "base/hash.h"
#include "base/json.h"
#include "tokenizer/tokenizer.h"

namespace intibah {

std::vector<fs::path> DataFolder::files() const {
  std::vector<fs::path> all{train(), val(), report()};
  for (const char* name : kTokenizerFiles) all.push_back(tokenizer() / name);
  return all;
}

uint64_t DataFolder::checksum() const {
  return mix(TokenFile(train()).header().header_checksum,
             TokenFile(val()).header().header_checksum);
}

void DataFolder::check_replaceable() const {
  // The token files are published first, so without one the rest is somebody else's.
  if (is_token_file(train()) || is_token_file(val())) return;
  for (const fs::path& file : files()) {
    if (!fs::exists(file)) continue;
    throw UserError("preparing would overwrite {}. Move it, or choose another folder.",
                    file.string());
  }
}

void DataFolder::remove() const {
  remove_files(tokenizer(), {kTokenizerFiles.begin(), kTokenizerFiles.end()});
  remove_files(root, {report().filename(), train().filename(), val().filename(),
                      train_spool().filename(), val_spool().filename()});
}

bool is_prepared(const fs::path& folder) {
  const DataFolder data{folder};
  const auto has = [](const fs::path& file) {
    std::error_code unreadable;  // Left for whoever reads the folder to report.
    return fs::exists(file, unreadable);
  };
  // Only a prepare() that is running, or was killed, leaves its spool.
  const bool interrupted = has(partial_path(data.train_spool()));
  if (!interrupted && !has(data.train()) && !has(data.val())) return false;
  if (interrupted || !has(data.report()) || !has(data.train()) || !has(data.val())) {
    throw UserError("the preparation of {} did not finish. Prepare the text again.",
                    folder.string());
  }
  const JsonFile report(data.report(), "Prepare the text again.");
  check_format_version(report.get<int64_t>("format_version"), data.report());
  return true;
}

}  // namespace intibah
