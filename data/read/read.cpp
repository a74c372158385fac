// Finds the files to read, and hands over their documents.
#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>
#include <fcntl.h>
#include <unicode/ucnv.h>
#include <unicode/unistr.h>

#include <set>

#include "data/read/formats.h"

namespace intibah {
namespace {

void check_text_fields(const Strings& wanted, const Strings& names, const std::string& file,
                       std::string_view advice) {
  Strings absent;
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

void read_input(InputFile& file, const ReadSettings& settings, ReadCounts& counts,
                const std::function<void(Part)>& visit) {
  int64_t parts = 0;
  DocumentBuilder documents(settings, [&](Part part) {
    ++parts;
    visit(std::move(part));
  });
  int64_t empty_rows = 0;
  int64_t first_empty_row = 0;
  const auto visit_row = [&](Strings values, int64_t row) {
    std::string text;
    for (std::string& value : values) {
      if (is_blank(value)) continue;
      text = text.empty() ? std::move(value) : std::format("{}\n{}", text, value);
    }
    const int64_t before = parts;
    if (!text.empty()) documents.add_row(std::move(text));
    if (parts == before && empty_rows++ == 0) first_empty_row = row;
  };

  const Strings fields = settings.fields.empty() ? Strings{"text"} : settings.fields;
  if (file.is_table()) {
    counts.replaced +=
        file.read_table({fields, std::bind_front(check_text_fields, fields), visit_row});
  } else {
    documents.read(file.lines(), file.format());
  }
  counts.empty_rows += empty_rows;
  if (empty_rows > 0) {
    warn("{}: rows skipped for having no text: {}, the first at {}.", file.name(), empty_rows,
         file.position(first_empty_row));
  } else if (parts == 0) {
    warn("{} has no text.", file.name());
  }
}

struct Input {
  fs::path path;
  bool named;  // By the user, not found in a folder.
  int64_t bytes;
};

// The files of a model, a run or prepared data.
bool is_our_own(const fs::path& file) {
  const auto beside = [&](const char* name) { return fs::exists(file.parent_path() / name); };
  const fs::path name = file.filename(), ending = file.extension();
  const auto is_one_of = [](const fs::path& path, std::initializer_list<const char*> names) {
    return std::ranges::count(names, path) > 0;
  };
  return ((is_one_of(ending, {".json", ".model", ".safetensors", ".toml"}) ||
           is_one_of(name, {"README.md", "snapshot.txt"})) &&
          beside("tokenizer_config.json")) ||
         ending == ".tokens" || ending == ".partial" ||
         (name == "data.json" && beside("train.tokens")) ||
         (is_one_of(name, {"metrics.jsonl", "summary.json", "report.html", "config.toml"}) &&
          beside("config.toml"));
}

// What a file holds if its name does not say. Only the start is read, and bytes that do not decode
// are let through, so that a damaged corpus is still recognised and then refused by its reader.
Format format_of_unnamed(const fs::path& file) {
  if (!fs::is_regular_file(file)) return Format::automatic;
  const std::string bytes = ByteReader(file).next();
  UErrorCode status = U_ZERO_ERROR;
  int32_t mark = 0;
  const char* encoding = ucnv_detectUnicodeSignature(bytes.data(), bytes.size(), &mark, &status);
  std::string start;
  icu::UnicodeString(&bytes[mark], bytes.size() - mark, encoding != nullptr ? encoding : "utf-8")
      .toUTF8String(start);
  return format_by_content(start);
}

// The files to read, given files, folders and "-". Throws UserError if one cannot be opened.
class Listing {
 public:
  Listing(const Strings& paths, const ReadSettings& settings) try : settings_(settings) {
    for (const std::string& path : paths) add_named(path);
  } catch (const fs::filesystem_error& error) {
    fail("read", error.path1(), error.code().value());
  }

  std::vector<Input> inputs;               // In the order of reading.
  std::map<std::string, Strings> skipped;  // The paths, by the reason.

 private:
  static constexpr const char* kNotes = "being notes on the corpus (name one to read it)";

  void add_named(const fs::path& path) {
    const size_t first = inputs.size();
    has_books_ = false;
    add(path, true);
    if (!has_books_) return;
    // OpenITI keeps questionnaires beside the books.
    const auto notes = std::stable_partition(
        inputs.begin() + first, inputs.end(),
        [](const Input& input) { return format_extension(input.path) != ".md"; });
    for (const Input& input : std::span(notes, inputs.end())) skipped[kNotes].push_back(input.path);
    inputs.erase(notes, inputs.end());
  }

  void add(const fs::path& path, bool named) {
    if (named && path == "-") {
      inputs.push_back({path, named, 0});
    } else if (const char* reason = named ? nullptr : reason_to_skip(path)) {
      skipped[reason].push_back(path);
    } else if (fs::is_directory(path)) {
      if (!folders_.insert(fs::canonical(path)).second) return;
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

  const char* reason_to_skip(const fs::path& path) {
    if (path.filename().string().starts_with('.')) return "being hidden";
    if (fs::is_directory(path)) return nullptr;
    if (is_our_own(path)) return "being part of a model, a run or prepared data";
    const std::string stem = absl::AsciiStrToLower(path.stem().string());
    if (stem == "readme" || stem == "license" || stem == "licence") return kNotes;
    if (has_text_extension(path) || settings_.format != Format::automatic) return nullptr;
    const Format format = format_of_unnamed(path);
    has_books_ |= format == Format::openiti;
    return format == Format::automatic ? "being of no known kind (--format reads them)" : nullptr;
  }

  const ReadSettings& settings_;
  std::set<fs::path> folders_;  // Already entered, so that a loop of links ends.
  bool has_books_ = false;
};

}  // namespace

bool has_text_extension(const fs::path& path) { return format_of(path) != Format::automatic; }

void read_parts(const Strings& paths, const ReadSettings& settings, ReadCounts& counts,
                const std::function<void(Part, const fs::path&, double)>& visit) {
  const Listing listing(paths, settings);
  for (const auto& [reason, files] : listing.skipped) {
    warn("files skipped for {}: {}.", reason, some_of(files));
    counts.skipped_files += std::ssize(files);
  }
  double total = 1;
  double done = 0;
  for (const Input& input : listing.inputs) total += static_cast<double>(input.bytes);
  Doubts doubts;
  bool any_text = false;
  for (const Input& input : listing.inputs) {
    InputFile file(input.path, settings);
    try {
      read_input(file, settings, counts, [&](Part part) {
        any_text = true;
        doubts.see(part.text);
        visit(std::move(part), input.path,
              (done + std::min(file.bytes_read(), input.bytes)) / total);
      });
      ++counts.files;
    } catch (const NoTextField& error) {
      if (input.named) throw;
      warn("skipped: {}", error.what());
      ++counts.skipped_files;
    }
    doubts.end_file(file.name(), file.is_table());
    done += input.bytes;
  }
  doubts.warn_of_all();
  if (!any_text) {
    throw UserError("found no text in {}{}. {}", paths.empty() ? "the input" : paths.front(),
                    paths.size() > 1 ? " or the other paths" : "",
                    counts.files > 0 ? "What was read is empty, or has only rows without text."
                                     : "A folder's files are known by their extensions. Pass "
                                       "--format, or name any other file itself.");
  }
}

void read_documents(const Strings& paths, const ReadSettings& settings,
                    const std::function<void(std::string)>& visit) {
  std::string document;
  ReadCounts counts;
  read_parts(paths, settings, counts,
             [&](const Part& part, const fs::path& /*file*/, double /*share*/) {
               if (part.opens_document && !document.empty()) visit(std::exchange(document, {}));
               document += part.text;
             });
  visit(std::move(document));
}

std::string some_of(const Strings& paths) {
  const size_t shown = std::min<size_t>(paths.size(), 8);
  const std::string list = absl::StrJoin(std::span(paths).first(shown), ", ");
  return shown == paths.size() ? list : std::format("{} and {} more", list, paths.size() - shown);
}

}  // namespace intibah
