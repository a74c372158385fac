#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <string>

#include "base/error.h"
#include "base/files.h"

namespace intibah {

// An empty folder that lasts as long as this object. Its name is Arabic and has a space, so every
// test also checks that such paths work.
class Scratch {
 public:
  Scratch() {
    std::string name = fs::temp_directory_path() / "نصوص عربية-XXXXXX";
    if (mkdtemp(name.data()) == nullptr) throw std::runtime_error("cannot create " + name);
    path_ = name;
  }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() {
    std::error_code ignored;
    fs::remove_all(path_, ignored);
  }

  const fs::path& path() const { return path_; }
  fs::path operator/(const fs::path& name) const { return path_ / name; }

  fs::path write(const fs::path& name, std::string_view bytes) const {
    create_folder((path_ / name).parent_path());
    write_file(path_ / name, bytes);
    return path_ / name;
  }

 private:
  fs::path path_;
};

// EXPECT_THAT([&] { ... }, refuses("part of the message"))
inline auto refuses(const std::string& part) {
  return testing::ThrowsMessage<UserError>(testing::HasSubstr(part));
}

}  // namespace intibah
