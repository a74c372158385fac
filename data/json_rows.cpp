// JSON and JSON Lines. Arrow's own reader fails on long rows and misnumbers lines, so nlohmann
// parses each row. It builds no tree, which would take forty times the memory of a deeply nested
// row.
#include <absl/strings/ascii.h>

#include <charconv>
#include <nlohmann/json.hpp>
#include <set>

#include "data/tables.h"

namespace intibah {
namespace {

using nlohmann::json;

// Rows may lack a field. If this many at the start all do, the file is taken not to have it.
constexpr int64_t kRowsToSearch = 10'000;
constexpr size_t kDeepestRow = 1000;
constexpr size_t kMostNames = 100, kLongestName = 1000;  // Of those kept for a message.

// A text that was cut inside an emoji ends in half of a surrogate pair, such as \ud83d.
int64_t replace_lone_surrogates(std::string& row) {
  const auto is_half = [&](size_t at, unsigned first) {
    unsigned code = 0;
    if (at + 6 > row.size() || row[at] != '\\' || row[at + 1] != 'u') return false;
    std::from_chars(&row[at + 2], &row[at + 6], code, 16);
    return first <= code && code < first + 0x400;
  };
  int64_t replaced = 0;
  for (size_t at = 0; (at = row.find('\\', at)) != std::string::npos; at += 2) {
    if (is_half(at, 0xD800) && is_half(at + 6, 0xDC00)) {
      at += 6;
    } else if (is_half(at, 0xD800) || is_half(at, 0xDC00)) {
      row.replace(at + 2, 4, "fffd");
      ++replaced;
    }
  }
  return replaced;
}

// Hears the parser, and keeps the values at the wanted paths.
class RowFields : public nlohmann::json_sax<json> {
 public:
  struct Value {
    std::string text;
    const char* wrong_type = nullptr;
  };

  // `seen` gains the row's paths, if it is given. A row that is a string is the first wanted field.
  RowFields(const Fields& wanted, std::set<std::string>* seen)
      : wanted_(wanted), seen_(seen), path_(wanted[0]) {}

  bool null() override { return keep(nullptr); }
  bool boolean(bool /*value*/) override { return keep("boolean"); }
  bool number_integer(int64_t /*value*/) override { return keep("number"); }
  bool number_unsigned(uint64_t /*value*/) override { return keep("number"); }
  bool number_float(double /*value*/, const std::string& /*text*/) override {
    return keep("number");
  }
  bool binary(binary_t& /*value*/) override { return keep("binary"); }
  bool string(std::string& text) override { return keep(nullptr, std::move(text)); }
  bool start_array(size_t /*size*/) override { return keep(nullptr) && descend(); }
  bool end_array() override { return ascend(); }
  bool start_object(size_t /*size*/) override {
    if (lengths_.empty()) {
      path_.clear();
      is_object_ = true;
    } else {
      keep("object");
    }
    return descend();
  }
  bool end_object() override { return ascend(); }
  bool key(std::string& name) override {
    path_.resize(lengths_.back());
    path_.append(path_.empty() ? "" : ".").append(name);
    if (lengths_.size() == 1) values.erase(path_);  // Of two equal keys, the last counts.
    return true;
  }
  bool parse_error(size_t byte, const std::string& /*token*/,
                   const json::exception& error) override {
    fault_at = byte;
    fault =
        error.id == 406 ? "a number is too large" : std::format("not valid JSON at byte {}", byte);
    return false;
  }

  std::map<std::string, Value> values;  // By path.
  std::string fault;
  size_t fault_at = 0;

 private:
  bool keep(const char* wrong_type, std::string text = "") {
    if (path_.size() > kLongestName) return true;
    if (seen_ != nullptr && is_object_ && seen_->size() < kMostNames) seen_->insert(path_);
    if (std::ranges::none_of(wanted_, [&](const auto& name) { return is_same_name(name, path_); }))
      return true;
    Value& value = values[path_];
    if (wrong_type != nullptr) value.wrong_type = wrong_type;
    if (value.text.empty()) {
      value.text = std::move(text);
    } else if (!text.empty()) {
      value.text.append("\n").append(text);
    }
    return true;
  }
  bool descend() {
    lengths_.push_back(path_.size());
    if (lengths_.size() <= kDeepestRow) return true;
    fault = std::format("nested past the limit of {} levels", kDeepestRow);
    return false;
  }
  bool ascend() {
    path_.resize(lengths_.back());
    lengths_.pop_back();
    return true;
  }

  const Fields& wanted_;
  std::set<std::string>* seen_;
  std::string path_;             // As in "messages.content".
  std::vector<size_t> lengths_;  // Of the path, at each object and list that is open.
  bool is_object_ = false;
};

// Takes the rows of one file, and hands their fields on.
class JsonRows {
 public:
  JsonRows(const LineReader& lines, const TableQuery& query) : file_(lines.name()), query_(query) {}

  // A folder's .json files are often settings, not text, so a first row's fault may only skip one.
  [[noreturn]] void refuse(int64_t line, std::string_view fault) const {
    const std::string message = std::format("{}, line {}: {}.", file_, line, fault);
    if (rows_ == 0 && format_extension(file_) == ".json") throw NoTextField("{}", message);
    throw UserError("{}", message);
  }

  // Returns false once it is plain that the file lacks the fields.
  bool add(std::string row, int64_t line) {
    replaced_ += replace_lone_surrogates(row);
    RowFields fields(query_.wanted, found_ ? nullptr : &seen_);
    if (!json::sax_parse(row, &fields)) {
      const auto rest = std::string_view(row).substr(std::min(fields.fault_at - 1, row.size()));
      const bool python = rest.starts_with("NaN") || rest.starts_with("Infinity");
      refuse(line, fields.fault + (python ? ". Python writes NaN and Infinity, which JSON lacks: "
                                            "replace them with null"
                                          : ""));
    }
    std::string().swap(row);
    Fields names, values;
    for (const auto& [name, value] : fields.values) names.push_back(name);
    for (const int64_t index : find_fields(names, query_.wanted, file_)) {
      std::string& text = values.emplace_back();
      if (index < 0) continue;
      auto& [own_text, wrong_type] = fields.values[names[index]];
      if (wrong_type != nullptr) {
        refuse(line, std::format("\"{}\" holds a JSON {}, not a string. Mend it, or choose another "
                                 "with --field, which reaches a nested one as a.b",
                                 names[index], wrong_type));
      }
      text = std::move(own_text);
      found_ = true;
      seen_.erase(names[index]);  // Rows may spell it in several ways, which count as one.
      seen_.insert(query_.wanted[values.size() - 1]);
    }
    if (++rows_ == kRowsToSearch && !found_) return false;
    query_.visit(std::move(values), line);
    return true;
  }

  int64_t finish() const {
    if (rows_ > 0) query_.check({seen_.begin(), seen_.end()}, file_, "");
    if (replaced_ > 0) warn("{}: halves of characters, which became U+FFFD: {}.", file_, replaced_);
    return replaced_;
  }

 private:
  std::string file_;
  const TableQuery& query_;
  std::set<std::string> seen_;  // The names in the first rows, and any wanted one that comes later.
  bool found_ = false;
  int64_t rows_ = 0, replaced_ = 0;
};

// Passes white space, and returns the next byte without taking it, or EOF.
int next_sign(LineReader& lines) {
  for (std::string_view text; !(text = lines.ahead()).empty();) {
    const std::string_view rest = absl::StripLeadingAsciiWhitespace(text);
    lines.skip(text.size() - rest.size());
    if (!rest.empty()) return static_cast<unsigned char>(rest[0]);
  }
  return EOF;
}

// Takes the value that starts here. Only its end is found, and the parser judges the rest.
std::string take_value(LineReader& lines, const JsonRows& rows) {
  const int64_t line = lines.number() + 1;
  std::string value;
  int64_t depth = 0;
  bool quoted = false, escaped = false, ended = false;
  for (std::string_view text; !ended && !(text = lines.ahead()).empty();) {
    size_t size = 0;
    while (size < text.size() && !ended) {
      const char byte = text[size++];
      if (quoted) {
        quoted = escaped || byte != '"';
        escaped = !escaped && byte == '\\';
      } else {
        quoted = byte == '"';
        depth += byte == '{' || byte == '[' ? 1 : byte == '}' || byte == ']' ? -1 : 0;
      }
      const bool within_null = absl::ascii_islower(byte) && value.size() + size < 4;
      ended = !quoted && depth <= 0 && !within_null;
    }
    value.append(text.substr(0, size));
    lines.skip(size);
    if (value.size() > kLongestLine) {
      rows.refuse(line, std::format("over the limit of {} MiB for a row. Save the rows as an array "
                                    "or as JSON Lines",
                                    kLongestLine >> 20));
    }
  }
  return value;
}

}  // namespace

bool is_json_object(std::string_view line) {
  std::string row(absl::StripLeadingAsciiWhitespace(line));
  replace_lone_surrogates(row);
  return row.starts_with('{') && json::accept(row);
}

int64_t read_json_lines(LineReader& lines, const TableQuery& query) {
  JsonRows rows(lines, query);
  while (const auto line = lines.next()) {
    if (is_blank(*line)) continue;
    if (!absl::StripLeadingAsciiWhitespace(*line).starts_with('{')) {
      rows.refuse(lines.number(),
                  "not an object. JSON Lines has one whole object on each line; "
                  "for an array, pass --format json");
    }
    if (!rows.add(std::string(*line), lines.number())) break;
  }
  return rows.finish();
}

int64_t read_json(LineReader& lines, const TableQuery& query) {
  JsonRows rows(lines, query);
  const auto add_value = [&] {
    const int64_t line = lines.number() + 1;
    return rows.add(take_value(lines, rows), line);
  };
  for (int sign = 0; (sign = next_sign(lines)) != EOF;) {
    if (sign != '[') {
      if (!add_value()) break;
      continue;
    }
    do {
      lines.skip(1);  // The bracket, or a comma.
      if (next_sign(lines) != ']' && !add_value()) return rows.finish();
    } while ((sign = next_sign(lines)) == ',');
    if (sign != ']') {
      rows.refuse(lines.number() + 1, sign == EOF
                                          ? "the array is not closed, so it may have been cut off"
                                          : "a comma or the array's end must come here");
    }
    lines.skip(1);
  }
  return rows.finish();
}

}  // namespace intibah
