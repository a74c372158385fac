#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "base/files.h"
#include "base/names.h"

namespace intibah {

enum class SplitOn : uint8_t { blank_line, line, file };
inline Names names_of(SplitOn) { return {"blank-line", "line", "file"}; }

enum class Format : uint8_t { automatic, text, jsonl, json, csv, tsv, parquet, wiki, openiti };
inline Names names_of(Format) {
  return {"auto", "text", "jsonl", "json", "csv", "tsv", "parquet", "wikiextractor", "openiti"};
}

struct ReadSettings {
  std::string encoding = "utf-8";   // A byte-order mark overrides it.
  std::vector<std::string> fields;  // A table's text columns; none means "text".
  SplitOn split_on = SplitOn::blank_line;
  Format format = Format::automatic;
  std::string delimiter;              // With none, a table's first row shows it.
  std::string separator;              // With none, it is <|endoftext|>.
  std::vector<std::string> removals;  // Regular expressions.
  // A config repeats its run only if its text gives the same tokens. So version 1 still knows files
  // only by its own extensions, and repeats only as whole documents and lines.
  int64_t version = 2;
};

struct ReadCounts {
  int64_t files = 0;
  int64_t skipped_files = 0;  // In folders. A hidden folder counts as one.
  int64_t empty_rows = 0;     // Rows of a table whose text is missing, null or blank.
  int64_t replaced = 0;       // Halves of characters in JSON, which became U+FFFD.
};

// A visitor may throw this, to end the reading as if the input had ended.
struct EnoughText : std::exception {};

// A document, or a stretch of a long one that ends with a line or a word.
struct Part {
  std::string text;
  bool opens_document = true;
};

// Whether a file of this name is read when it is found in a folder.
bool has_text_extension(const fs::path& path);

// Hands over the documents of files, folders and "-" in order, as valid UTF-8, not yet normalised.
// Warns of what it skips, and of text that seems misread.
// Throws UserError for what it cannot read, and if there is no text at all.
void read_documents(const std::vector<std::string>& paths, const ReadSettings& settings,
                    const std::function<void(std::string text, const fs::path& file)>& visit);

// The same, in memory that doesn't grow with a document: its parts, joined, are the document.
// `share` is how much of the input has been read.
ReadCounts read_parts(const std::vector<std::string>& paths, const ReadSettings& settings,
                      const std::function<void(Part, const fs::path& file, double share)>& visit);

}  // namespace intibah
