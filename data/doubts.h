#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace intibah {

// Notices text that is probably not what its owner means to train on: a table, time stamps, markup,
// mojibake, or lam and alef swapped. It judges each file by a sample of its lines.
class Doubts {
 public:
  Doubts();
  void see(std::string_view text);
  void end_file(const std::string& name, bool is_table);
  void warn_of_all() const;  // Once for each kind, with its files and an example.

 private:
  struct Kind {
    int64_t lines = 0;  // These two are of the file that is being read.
    std::string line;
    std::vector<std::string> files;
    std::string example;
  };
  std::vector<Kind> kinds_;
  int64_t texts_ = 0, bytes_ = 0, lines_ = 0;  // Of that file too.
};

}  // namespace intibah
