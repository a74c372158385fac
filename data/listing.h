#pragma once

#include <map>

#include "data/documents.h"

namespace intibah {

struct Input {
  fs::path path;
  bool named;  // By the user, not found in a folder.
  int64_t bytes;
};

struct Listing {
  std::vector<Input> inputs;                                // In the order of reading.
  std::map<std::string, std::vector<std::string>> skipped;  // The paths, by the reason.
};

// The files to read, given files, folders and "-". Throws UserError if one cannot be opened.
Listing list_inputs(const std::vector<std::string>& paths, const ReadSettings& settings);

// The first few, and how many more there are.
std::string some_of(const std::vector<std::string>& paths);

}  // namespace intibah
