#pragma once

#include <functional>
#include <set>

#include "base/files.h"
#include "base/names.h"

// Turns the user's files into documents, pairs and prompts. The rest of this folder is private.
namespace intibah {

enum class SplitOn : uint8_t { blank_line, line, file };
inline Names names_of(SplitOn) { return {"blank-line", "line", "file"}; }

enum class Format : uint8_t {
  automatic,
  text,
  jsonl,
  json,
  csv,
  tsv,
  parquet,
  arrow,
  wiki,
  openiti
};
inline Names names_of(Format) {
  return {"auto", "text",    "jsonl", "json",          "csv",
          "tsv",  "parquet", "arrow", "wikiextractor", "openiti"};
}

// The parts of a data set, which its files' names tell.
enum class Split : uint8_t { validation, train, test };
// Which of those parts keep their meaning. With `train_only`, validation files count as test files.
enum class SplitUse : uint8_t { none, train_only, all };

struct ReadSettings {
  std::string encoding = "utf-8";  // A byte-order mark overrides it.
  Strings fields;                  // A table's text columns; none means "text".
  SplitOn split_on = SplitOn::blank_line;
  Format format = Format::automatic;
  std::string delimiter;  // With none, a table's first row shows it.
  std::string separator;  // With none, it is <|endoftext|>.
  Strings removals;       // Regular expressions.
  bool unescape = false;  // Whether &quot; and the like become their characters.

  // The command decides these two.
  SplitUse split_use = SplitUse::none;
  bool keeps_columns = false;
};

// The names and cells of a table's row.
using Columns = std::vector<std::pair<std::string, std::string>>;

// Where a document or a pair stands in the user's files.
struct Origin {
  std::string file;
  int64_t row = 0;  // From 1, without a header. Under --split-on line, it is the line.
  Columns columns;  // Only with `keeps_columns`.
  Split split = Split::train;
  bool is_plain_text = false;  // Then --split-on decides where its documents end.
};

struct ReadCounts {
  int64_t files = 0;
  int64_t skipped_files = 0;  // In folders. A hidden folder counts as one.
  int64_t empty_rows = 0;     // Rows of a table whose text is missing, null or blank.
  int64_t replaced = 0;       // Halves of characters in JSON, which became U+FFFD.
};

// A document, or a stretch of a long one that ends with a line or a word.
struct Part {
  std::string text;
  bool opens_document = true;
};

// The longest start of valid `text` within `limit` bytes that ends a line, or failing that a word,
// or failing that a character.
std::string_view first_passage(std::string_view text, size_t limit);

// Whether valid UTF-8 holds only white space and invisible characters.
bool is_blank(std::string_view text);
// A sentence as it looks: without those at its edges, and with plain spaces for no-break ones.
std::string tidied(std::string_view text);

// Hands over the documents of files, folders and "-" in order, as valid UTF-8, not yet normalised.
// Warns of what it skips, and of text that seems misread.
// Throws UserError for what it cannot read, and if there is no text at all.
void read_documents(const Strings& paths, const ReadSettings& settings,
                    const std::function<void(std::string text, const Origin&)>& visit);

// The same, in memory that doesn't grow with a document: its parts, joined, are the document.
// `share` is how much of the input has been read. Validation files come first. Adds to `counts`.
void read_parts(const Strings& paths, const ReadSettings& settings, ReadCounts& counts,
                const std::function<void(Part, const Origin&, double share)>& visit);

// Two sentences that differ in one point of grammar.
struct MinimalPair {
  std::string good, bad, kind;
  std::string agrees_with;  // The word that the changed form agrees with, if the pair marks one.
  Origin origin;
};

inline constexpr const char* kBuiltInPairs = "built-in";

// Tables with BLiMP's or MultiBLiMP's fields, or folders of them, or for kBuiltInPairs the set in
// data/pairs/. The fields in `settings`, if any, are the good sentence, the bad one and perhaps the
// kind. Here and in prompts, no row is skipped: a bad one is a UserError that names its line.
std::vector<MinimalPair> read_pairs(const Strings& paths, const ReadSettings& settings = {});

// How to read pairs in a command that may also name a `text`. The flags that clean characters apply
// to both. Those that describe a table are of the text, if any is named, and otherwise of the
// pairs.
inline ReadSettings settings_for_pairs(const ReadSettings& flags, const Strings& text) {
  if (text.empty()) return flags;
  return {.encoding = flags.encoding, .removals = flags.removals, .unescape = flags.unescape};
}

// The lines of a text file, or a table's field "prompt", "text" or the one in `settings`.
Strings read_prompts(const fs::path& path, const ReadSettings& settings);

}  // namespace intibah
