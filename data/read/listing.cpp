
#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>
#include <fcntl.h>
#include <unicode/ucnv.h>
#include <unicode/unistr.h>

#include <set>

#include "data/read/formats.h"

namespace intibah {
namespace {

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

class Lister {
 public:
  explicit Lister(const ReadSettings& settings) : settings_(settings) {}

  void add_named(const fs::path& path) {
    const size_t first = listing.inputs.size();
    has_books_ = false;
    add(path, true);
    if (!has_books_) return;
    // OpenITI keeps questionnaires beside the books.
    const auto notes = std::stable_partition(
        listing.inputs.begin() + first, listing.inputs.end(),
        [](const Input& input) { return format_extension(input.path) != ".md"; });
    for (const Input& input : std::span(notes, listing.inputs.end()))
      listing.skipped[kNotes].push_back(input.path);
    listing.inputs.erase(notes, listing.inputs.end());
  }

  Listing listing;

 private:
  static constexpr const char* kNotes = "being notes on the corpus (name one to read it)";

  void add(const fs::path& path, bool named) {
    if (named && path == "-") {
      listing.inputs.push_back({path, named, 0});
    } else if (const char* reason = named ? nullptr : reason_to_skip(path)) {
      listing.skipped[reason].push_back(path);
    } else if (fs::is_directory(path)) {
      if (!folders_.insert(fs::canonical(path)).second) return;
      const std::set<fs::path> sorted(fs::directory_iterator(path), fs::directory_iterator{});
      for (const fs::path& entry : sorted) add(entry, false);
    } else if (fs::is_other(path)) {
      throw UserError("{} is a pipe or a device. Send it to standard input, and name that as -.",
                      path.string());
    } else {
      const Descriptor readable(path, O_RDONLY);  // Fails now, not after hours on other files.
      listing.inputs.push_back({path, named, static_cast<int64_t>(fs::file_size(path))});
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

Listing list_inputs(const Strings& paths, const ReadSettings& settings) try {
  Lister lister(settings);
  for (const std::string& path : paths) lister.add_named(path);
  return std::move(lister.listing);
} catch (const fs::filesystem_error& error) {
  throw UserError("cannot read {}: {}.", error.path1().string(), error.code().message());
}

std::string some_of(const Strings& paths) {
  const size_t shown = std::min<size_t>(paths.size(), 8);
  const std::string list = absl::StrJoin(std::span(paths).first(shown), ", ");
  return shown == paths.size() ? list : std::format("{} and {} more", list, paths.size() - shown);
}

}  // namespace intibah
