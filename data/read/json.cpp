// JSON and JSON Lines. nlohmann parses one row at a time, so a file may be of any size.
#include <absl/strings/ascii.h>

#include <charconv>
#include <nlohmann/json.hpp>
#include <set>

#include "data/read/formats.h"

namespace intibah {
namespace {

using nlohmann::json;

// Rows may lack a field. If this many at the start all do, the file is taken not to have it.
constexpr int64_t kRowsToSearch = 10'000;
constexpr int64_t kDeepestRow = 1000;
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

// Skips white space, and returns the next byte without taking it, or EOF.
int next_sign(LineReader& lines) {
  for (std::string_view text; !(text = lines.ahead()).empty();) {
    const std::string_view rest = absl::StripLeadingAsciiWhitespace(text);
    lines.skip(text.size() - rest.size());
    if (!rest.empty()) return static_cast<unsigned char>(rest[0]);
  }
  return EOF;
}

class JsonRows {
 public:
  JsonRows(LineReader& lines, const TableQuery& query) : lines_(lines), query_(query) {}

  // Hands on the row that starts here. Throws NoTextField once it is plain that no row has text.
  void read_row() {
    line_ = lines_.number() + 1;
    json row = parse(take_value());
    values_.clear();
    if (row.is_string()) values_[query_.wanted[0]] = {&row};
    Columns columns;
    for (auto item = row.begin(); row.is_object() && item != row.end(); ++item) {
      gather(item.key(), *item);
      if (!query_.keeps_columns) continue;
      columns.emplace_back(item.key(), item->is_string() ? item->get<std::string>()
                                       : item->is_null() ? ""
                                                         : item->dump());
    }
    Strings names, texts;
    for (const auto& [name, values] : values_) names.push_back(name);
    for (const int64_t index : find_fields(names, query_.wanted, lines_.name())) {
      if (index >= 0) found_.insert(query_.wanted[texts.size()]);
      texts.push_back(index >= 0 ? text_of(names[index]) : "");
    }
    // WikiExtractor's rows are known by their file's name or, once gathered elsewhere, by a field.
    if (is_wiki_file_ || row.contains("revid"))
      std::ranges::transform(texts, texts.begin(), unescaped);
    if (++rows_ == kRowsToSearch && found_.empty()) finish();
    query_.visit({std::move(texts), line_, std::move(columns)});
  }

  int64_t finish() {
    found_.merge(others_);
    if (rows_ > 0) query_.check({found_.begin(), found_.end()}, lines_.name(), "");
    if (replaced_ > 0)
      warn("{}: halves of characters, which became U+FFFD: {}.", lines_.name(), replaced_);
    return replaced_;
  }

 private:
  [[noreturn]] void refuse(std::string_view fault) const {
    throw UserError("{}, line {}: {}.", lines_.name(), line_, fault);
  }

  // Finds only where the value ends, and leaves the rest to the parser.
  std::string take_value() {
    std::string value;
    int64_t depth = 0;
    bool quoted = false, escaped = false, ended = false;
    for (std::string_view text; !ended && !(text = lines_.ahead()).empty();) {
      size_t size = 0;
      while (size < text.size() && !ended) {
        const char byte = text[size++];
        if (quoted) {
          quoted = escaped || byte != '"';
          escaped = !escaped && byte == '\\';
          ended = byte == '\n' || (!quoted && depth == 0);
          continue;
        }
        quoted = byte == '"';
        depth += byte == '{' || byte == '[' ? 1 : byte == '}' || byte == ']' ? -1 : 0;
        if (depth > kDeepestRow)
          refuse(std::format("nested past the limit of {} levels", kDeepestRow));
        ended =
            !quoted && depth <= 0 &&
            (byte == '}' || size == text.size() || std::strchr(",] \t\n", text[size]) != nullptr);
      }
      value.append(text.substr(0, size));
      lines_.skip(size);
      if (value.size() > kLongestLine)
        refuse(
            std::format("a row is not closed, or is over the limit of {} MiB", kLongestLine >> 20));
    }
    return value;
  }

  json parse(std::string text) try {
    replaced_ += replace_lone_surrogates(text);
    return json::parse(text);
  } catch (const json::parse_error& error) {
    const std::string rest = text.substr(std::min(error.byte - 1, text.size()), 8);
    const bool python = rest.starts_with("NaN") || rest == "Infinity";
    refuse(std::format(
        "not valid JSON at byte {} of its row{}", error.byte,
        python ? ". Python writes NaN and Infinity, which JSON lacks: replace them with null"
               : ""));
  } catch (const json::out_of_range&) {
    refuse("a number is too large");
  }

  // Keeps the values at the wanted paths, such as "messages.content".
  void gather(const std::string& path, json& value) {
    if (path.size() > kLongestName) return;
    if (value.is_array() && !value.empty()) {
      for (json& item : value) gather(path, item);
      return;
    }
    if (std::ranges::any_of(query_.wanted, [&](auto& name) { return is_same_name(name, path); })) {
      values_[path].push_back(&value);
    } else if (others_.size() < kMostNames) {
      others_.insert(path);
    }
    for (auto item = value.begin(); value.is_object() && item != value.end(); ++item)
      gather(path + '.' + item.key(), *item);
  }

  std::string text_of(const std::string& path) {
    std::string text;
    for (json* value : values_[path]) {
      if (value->is_string()) {
        text.append(text.empty() ? "" : "\n").append(value->get_ref<std::string&>());
      } else if (!value->is_null() && !value->is_array()) {
        refuse(
            std::format("\"{}\" holds a JSON {}, not a string. Mend it, or choose another with "
                        "--field, which reaches a nested one as a.b",
                        path, value->type_name()));
      }
    }
    return text;
  }

  LineReader& lines_;
  const TableQuery& query_;
  bool is_wiki_file_ = fs::path(lines_.name()).filename().string().starts_with("wiki_");
  std::map<std::string, std::vector<json*>> values_;  // Of this row, by path.
  std::set<std::string> found_, others_;  // The wanted fields that rows had, and some of the rest.
  int64_t line_ = 0, rows_ = 0, replaced_ = 0;
};

}  // namespace

int64_t read_json(LineReader& lines, const TableQuery& query) {
  JsonRows rows(lines, query);
  for (int sign = 0; (sign = next_sign(lines)) != EOF;) {
    if (sign != '[') {
      rows.read_row();
      continue;
    }
    do {
      lines.skip(1);  // The bracket, or a comma.
      if (next_sign(lines) != ']') rows.read_row();
    } while ((sign = next_sign(lines)) == ',');
    if (sign != ']') {
      throw UserError("{}, line {}: {}.", lines.name(), lines.number() + 1,
                      sign == EOF ? "the array is not closed, so it may have been cut off"
                                  : "a comma or the array's end must come here");
    }
    lines.skip(1);
  }
  return rows.finish();
}

}  // namespace intibah
