#pragma once

#include <iostream>
#include <sstream>
#include <string>
#include <vector>

#include "data/read/read.h"
#include "tests/scratch.h"

namespace intibah {

using Texts = std::vector<std::string>;

// Collects what is written to standard error while it lasts.
class Warnings {
 public:
  Warnings() : original_(std::cerr.rdbuf(text_.rdbuf())) {}
  Warnings(const Warnings&) = delete;
  Warnings& operator=(const Warnings&) = delete;
  ~Warnings() { std::cerr.rdbuf(original_); }
  // What came since the last call.
  std::string take() { return std::move(text_).str(); }

 private:
  std::ostringstream text_;
  std::streambuf* original_;
};

// A test with a folder to write files in, and to read them back from.
class Reading : public testing::Test {
 protected:
  Texts read_path(const fs::path& path) const {
    Texts texts;
    read_documents({path}, reading,
                   [&](std::string text, const Origin&) { texts.push_back(std::move(text)); });
    return texts;
  }

  Texts read(const fs::path& name, std::string_view bytes) const {
    return read_path(scratch.write(name, bytes));
  }

  // EXPECT_THAT(reading_of(...), refuses(...))
  auto reading_of(const fs::path& name, std::string_view bytes) const {
    return [this, path = scratch.write(name, bytes)] { read_path(path); };
  }

  ReadCounts count(const fs::path& path) const {
    ReadCounts counts;
    read_parts({path}, reading, counts, [](const Part&, const Origin&, double) {});
    return counts;
  }

  Scratch scratch;
  Warnings warnings;
  ReadSettings reading;
};

}  // namespace intibah
