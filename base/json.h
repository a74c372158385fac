#pragma once

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/files.h"

namespace intibah {

// The result is_discarded() unless `text` is JSON that nests at most 32 deep. nlohmann copies and
// compares by recursion, so a deeper value could overflow the stack.
inline nlohmann::json parse_json(std::string_view text) try {
  const auto check_depth = [](int depth, auto /*event*/, nlohmann::json& /*value*/) {
    if (depth > 32) throw std::length_error("nested too deeply");
    return true;
  };
  return nlohmann::json::parse(text, check_depth, /*allow_exceptions=*/false);
} catch (const std::length_error&) {
  return nlohmann::json::value_t::discarded;
}

// One line of JSON. Bytes that are not UTF-8, as in some files' names, become U+FFFD.
inline std::string json_line(const nlohmann::ordered_json& value) {
  return value.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace) + '\n';
}

// A file that holds one JSON object. Every failure is a UserError that names the file and the
// field. A nested field is written "outer.inner".
class JsonFile {
 public:
  // `advice` ends each message.
  explicit JsonFile(const fs::path& path, std::string advice = "Restore it from a copy.")
      : path_(path), advice_(std::move(advice)), root_(parse_json(read_file(path))) {
    if (!root_.is_object()) throw fault("it is not a JSON object, or is nested too deeply");
  }

  const nlohmann::json& root() const { return root_; }
  bool has(const std::string& field) const { return root_.contains(pointer(field)); }

  template <typename Value>
  Value get(const std::string& field) const try {
    if (!has(field)) throw fault("it has no field '" + field + "'");
    const nlohmann::json& value = root_.at(pointer(field));
    if (std::is_integral_v<Value> && !std::is_same_v<Value, bool> && !value.is_number_integer()) {
      throw fault("'" + field + "' is not a whole number");
    }
    return value.get<Value>();
  } catch (const nlohmann::json::exception&) {
    throw fault("'" + field + "' holds the wrong kind of value");
  }

  UserError fault(std::string_view what) const {
    return UserError("{} is damaged: {}. {}", path_.string(), what, advice_);
  }

 private:
  static nlohmann::json::json_pointer pointer(std::string field) {
    std::ranges::replace(field, '.', '/');
    return nlohmann::json::json_pointer('/' + field);
  }

  fs::path path_;
  std::string advice_;
  nlohmann::json root_;
};

}  // namespace intibah
