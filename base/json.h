#pragma once

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/files.h"

namespace intibah {

// Throws std::length_error if `text` nests too deep. nlohmann copies and compares by recursion, so
// a deep value could overflow the stack.
inline nlohmann::json parse_shallow_json(std::string_view text, int deepest = 32) {
  return nlohmann::json::parse(text, [=](int depth, auto /*event*/, nlohmann::json& /*value*/) {
    if (depth > deepest) throw std::length_error("it is nested too deeply");
    return true;
  });
}

// The same, but the result is_discarded() in place of any error.
inline nlohmann::json parse_json(std::string_view text) try {
  return parse_shallow_json(text);
} catch (const std::exception&) {
  return nlohmann::json::value_t::discarded;
}

// One line of JSON. Bytes that are not UTF-8, as in some files' names, become U+FFFD.
inline std::string json_line(const nlohmann::ordered_json& value) {
  return value.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace) + '\n';
}

// A file's name need not be UTF-8, and a page or a figure must be.
inline std::string as_utf8(const std::string& text) { return parse_json(json_line(text)); }

// A file that holds one JSON object. Every failure is a UserError that names the file and the
// field. A nested field is written "outer.inner".
class JsonFile {
 public:
  // `advice` ends each message.
  explicit JsonFile(const fs::path& path, std::string advice = "Restore it from a copy.")
      : path_(path), advice_(std::move(advice)) {
    const std::string text = read_file(path);
    try {
      root_ = parse_shallow_json(text);
    } catch (const nlohmann::json::parse_error& error) {
      const auto before = std::string_view(text).substr(0, error.byte - 1);
      throw fault(std::format("it is not valid JSON at line {}, byte {} of the line",
                              std::ranges::count(before, '\n') + 1,
                              before.size() - before.rfind('\n')));
    } catch (const std::exception& error) {
      throw fault(std::format("{:.100}", error.what()));
    }
    if (!root_.is_object()) throw fault("it is not a JSON object");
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
