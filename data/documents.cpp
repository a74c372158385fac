#include "data/documents.h"

#include <fcntl.h>

#include <algorithm>
#include <set>

#include "base/error.h"
#include "base/terminal.h"
#include "data/input_file.h"

namespace intibah {
namespace {

constexpr size_t kPartBytes = 1 << 20;

// The files of a model, a run or prepared data that have a readable extension.
bool is_our_own(const fs::path& file) {
  const auto beside = [&](const char* name) { return fs::exists(file.parent_path() / name); };
  const fs::path name = file.filename();
  return ((file.extension() == ".json" || name == "README.md") &&
          beside("tokenizer_config.json")) ||
         (name == "data.json" && beside("train.tokens")) ||
         ((name == "metrics.jsonl" || name == "summary.json") && beside("config.toml"));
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

void check_text_fields(const Fields& wanted, const Fields& names, const std::string& file,
                       std::string_view advice) {
  Fields absent;
  for (const std::string& name : wanted) {
    if (find_fields(names, {name}, file)[0] < 0) absent.push_back(name);
  }
  if (absent == wanted) {
    throw NoTextField("{} has no field {}. Its fields are {}. Choose one with --field.{}", file,
                      listed(wanted), listed(names), advice);
  }
  if (!absent.empty())
    warn("{} has no field {}, so only the others are read.", file, listed(absent));
}

// Returns the number of rows without text. `visit` also hears the share of the file read so far.
int64_t read_input(const Input& input, const ReadSettings& settings,
                   const std::function<void(Part, double)>& visit) {
  InputFile file(input.path, settings);
  double share = 0;
  int64_t parts = 0;
  const auto visit_part = [&](Part part) {
    // Not for every part, because asking is a system call.
    if (parts++ % 256 == 0 || part.text.size() > 4096) share = file.share();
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
  if (file.is_table()) {
    file.read_table({fields, std::bind_front(check_text_fields, fields), visit_row});
  } else {
    read_text(file.lines(), settings.split_on, visit_part);
  }
  if (empty_rows > 0) {
    warn("{}: rows skipped for having no text: {}, the first at {}.", file.name(), empty_rows,
         file.place(first_empty_row));
  } else if (parts == 0) {
    warn("{} has no text.", file.name());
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
