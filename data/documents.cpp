#include "data/documents.h"

#include <fcntl.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/error.h"
#include "base/terminal.h"
#include "data/lines.h"
#include "data/tables.h"

namespace intibah {
namespace {

constexpr size_t kPartBytes = 1 << 20;

enum class Format : uint8_t { unknown, text, json_lines, csv, tsv, parquet };

Format format_of(const fs::path& path) {
  static const std::map<std::string, Format> formats{
      {".txt", Format::text},          {".text", Format::text},
      {".md", Format::text},           {".markdown", Format::text},
      {".jsonl", Format::json_lines},  {".json", Format::json_lines},
      {".ndjson", Format::json_lines}, {".csv", Format::csv},
      {".tsv", Format::tsv},           {".parquet", Format::parquet}};
  const auto found = formats.find(format_extension(path));
  return found == formats.end() ? Format::unknown : found->second;
}

// The JSON files of a model, a run or prepared data. Their other files have no readable extension.
bool is_our_own(const fs::path& file) {
  const auto beside = [&](const char* name) { return fs::exists(file.parent_path() / name); };
  return (file.extension() == ".json" && beside("tokenizer.model")) ||
         (file.filename() == "data.json" && beside("train.tokens")) ||
         (file.filename() == "metrics.jsonl" && beside("config.toml"));
}

struct Input {
  fs::path path;
  bool named;  // By the user, not found in a folder.
  int64_t bytes;
};

struct Listing {
  std::vector<Input> inputs;
  std::vector<fs::path> skipped;
  std::set<fs::path> folders;  // Already entered, so that a loop of links ends.

  void add(const fs::path& path, bool named) {
    const bool hidden = path.filename().string().starts_with('.');
    if (named && path == "-") {
      inputs.push_back({path, named, 0});
    } else if (!named && (hidden || (!fs::is_directory(path) &&
                                     (format_of(path) == Format::unknown || is_our_own(path))))) {
      skipped.push_back(path);
    } else if (fs::is_directory(path)) {
      if (!folders.insert(fs::canonical(path)).second) return;
      const std::set<fs::path> sorted(fs::directory_iterator(path), fs::directory_iterator{});
      for (const fs::path& entry : sorted) add(entry, false);
    } else if (fs::is_other(path)) {
      throw UserError("{} is a pipe or a device. Send it to standard input, and name that as -.",
                      path.string());
    } else {
      const Descriptor readable(path, O_RDONLY);  // Fails now, not after hours on other files.
      inputs.push_back({path, named, static_cast<int64_t>(fs::file_size(path))});
    }
  }
};

Listing list_inputs(const std::vector<std::string>& paths) try {
  Listing listing;
  for (const std::string& path : paths) listing.add(path, true);
  return listing;
} catch (const fs::filesystem_error& error) {
  throw UserError("cannot read {}: {}.", error.path1().string(), error.code().message());
}

void read_text(LineReader& lines, SplitOn split_on, const std::function<void(Part)>& visit) {
  Part part;
  std::string gap;  // Line ends and blank lines, which count only if the document goes on.
  const auto end_document = [&] {
    if (!part.text.empty()) visit(std::exchange(part, {}));
  };
  while (const auto line = lines.next()) {
    if (is_blank(*line)) {
      if (split_on == SplitOn::file) {
        gap.append(*line) += '\n';
      } else {
        end_document();
      }
      continue;
    }
    if (!part.text.empty()) part.text += gap;
    if (part.text.size() >= kPartBytes) visit(std::exchange(part, {.opens_document = false}));
    part.text += *line;
    gap = "\n";
    if (split_on == SplitOn::line) end_document();
  }
  end_document();
}

// For standard input, and a named file whose extension says nothing.
Format format_by_content(LineReader& lines, const ReadSettings& settings) {
  while (is_blank(lines.peek().value_or("end"))) lines.next();
  if (is_json_object(lines.peek().value_or(""))) return Format::json_lines;
  if (settings.fields.empty()) return Format::text;
  throw UserError(
      "--field was given, but {} is not JSON Lines. If it is a table, save it as .csv or .tsv; "
      "if it is plain text, as .txt.",
      lines.name());
}

// Returns the number of rows without text. `visit` also hears the share of the file read so far.
int64_t read_input(const Input& input, const ReadSettings& settings,
                   const std::function<void(Part, double)>& visit) {
  Format format = format_of(input.path);
  std::optional<LineReader> lines;
  double share = 0;
  int64_t parts = 0;
  const auto visit_part = [&](Part part) {
    // Not for every part, because asking is a system call.
    if (lines && input.bytes > 0 && (parts % 256 == 0 || part.text.size() > 4096)) {
      share = static_cast<double>(lines->bytes_read()) / static_cast<double>(input.bytes);
    }
    ++parts;
    visit(std::move(part), share);
  };
  int64_t empty_rows = 0;
  int64_t first_empty_row = 0;
  const auto visit_row = [&](const Fields& values, int64_t row) {
    std::string text;
    for (const std::string& value : values) {
      if (!is_blank(value)) text.append(text.empty() ? "" : "\n").append(value);
    }
    if (!text.empty()) return visit_part({std::move(text)});
    if (empty_rows++ == 0) first_empty_row = row;
  };

  const Fields fields = settings.fields.empty() ? Fields{"text"} : settings.fields;
  if (format == Format::parquet) {
    read_parquet(input.path, fields, visit_row, share);
  } else {
    LineReader& reader = lines.emplace(input.path, settings.encoding);
    if (format == Format::unknown) format = format_by_content(reader, settings);
    if (format == Format::text) read_text(reader, settings.split_on, visit_part);
    if (format == Format::json_lines) read_json_lines(reader, fields, visit_row);
    if (format == Format::csv) read_delimited(reader, ',', fields, visit_row);
    if (format == Format::tsv) read_delimited(reader, '\t', fields, visit_row);
  }
  const std::string name = lines ? lines->name() : input.path.string();
  if (empty_rows > 0) {
    warn("{}: rows skipped for having no text: {}, the first at {} {}.", name, empty_rows,
         lines ? "line" : "row", first_empty_row);
  } else if (parts == 0) {
    warn("{} has no text.", name);
  }
  return empty_rows;
}

}  // namespace

bool has_text_extension(const fs::path& path) { return format_of(path) != Format::unknown; }

ReadCounts read_parts(const std::vector<std::string>& paths, const ReadSettings& settings,
                      const std::function<void(Part, const fs::path&, double)>& visit) {
  const Listing listing = list_inputs(paths);
  ReadCounts counts{.skipped_files = std::ssize(listing.skipped)};
  if (!listing.skipped.empty()) {
    warn("files skipped for being hidden or of another kind: {}, such as {}.",
         listing.skipped.size(), listing.skipped.back().string());
  }
  double total = 1;
  double done = 0;
  for (const Input& input : listing.inputs) total += static_cast<double>(input.bytes);
  bool any_text = false;
  for (const Input& input : listing.inputs) {
    const auto bytes = static_cast<double>(input.bytes);
    try {
      counts.empty_rows += read_input(input, settings, [&](Part part, double share) {
        any_text = true;
        visit(std::move(part), input.path, (done + share * bytes) / total);
      });
      ++counts.files;
    } catch (const NoTextField& error) {
      if (input.named) throw;
      warn("skipped: {}", error.what());
      ++counts.skipped_files;
    }
    done += bytes;
  }
  if (!any_text) {
    throw UserError("found no text in {}{}. {}", paths.empty() ? "the input" : paths.front(),
                    paths.size() > 1 ? " or the other paths" : "",
                    counts.files > 0 ? "What was read is empty, or has only rows without text."
                                     : "A folder's .txt, .md, .jsonl, .csv, .tsv and .parquet "
                                       "files are read; name any other file itself.");
  }
  return counts;
}

void read_documents(const std::vector<std::string>& paths, const ReadSettings& settings,
                    const std::function<void(std::string, const fs::path&)>& visit) {
  std::string document;
  fs::path source;
  read_parts(paths, settings, [&](const Part& part, const fs::path& file, double /*share*/) {
    if (part.opens_document && !document.empty()) visit(std::exchange(document, {}), source);
    document += part.text;
    source = file;
  });
  visit(std::move(document), source);
}

}  // namespace intibah
