// Finds the files to read.
#include <absl/strings/ascii.h>
#include <fcntl.h>
#include <unicode/ucnv.h>
#include <unicode/unistr.h>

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

// The split that a path names last, by the words that Hugging Face's `datasets` looks for.
std::optional<Split> split_named(const fs::path& path) {
  static const RE2 words(R"((?i)(?:.*[-/._ \d])?(?:(train(?:ing)?)|(val(?:id|idation)?|dev))"
                         R"(|test(?:ing)?|eval(?:uation)?)(?:[-/._ \d].*)?)",
                         RE2::Latin1);
  std::string train, validation;
  if (!RE2::FullMatch(path.string(), words, &train, &validation)) return std::nullopt;
  return !train.empty() ? Split::train : !validation.empty() ? Split::validation : Split::test;
}

class Listing {
 public:
  Listing(const Strings& paths, const ReadSettings& settings) try : settings_(settings) {
    for (const std::string& path : paths) add_named(path);
    find_splits(inputs, "");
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
    if (fs::is_directory(path)) find_splits(std::span(inputs).subspan(first), path);
    if (!has_books_) return;
    // OpenITI keeps questionnaires beside the books.
    const auto notes = std::stable_partition(
        inputs.begin() + first, inputs.end(),
        [](const Input& input) { return format_extension(input.path) != ".md"; });
    for (const Input& input : std::span(notes, inputs.end())) skipped[kNotes].push_back(input.path);
    inputs.erase(notes, inputs.end());
  }

  // A folder's files are a data set if one is named for training. With no folder, the same goes for
  // the files that the user named.
  void find_splits(std::span<Input> files, const fs::path& folder) const {
    const auto split_of = [&](const Input& input) {
      if (!folder.empty()) return split_named(input.path.lexically_relative(folder));
      return input.named ? split_named(input.path.filename()) : std::nullopt;
    };
    if (settings_.splits.empty() ||
        std::ranges::count(files, std::optional(Split::train), split_of) == 0)
      return;
    for (Input& input : files) input.split = split_of(input).value_or(input.split);
  }

  void add(const fs::path& path, bool named) {
    if (named && path == "-") {
      inputs.push_back({path, named, 0});
    } else if (const std::string reason = named ? "" : reason_to_skip(path); !reason.empty()) {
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

  std::string reason_to_skip(const fs::path& path) {
    if (path.filename().string().starts_with('.')) return "being hidden";
    if (fs::is_directory(path)) return "";
    if (is_our_own(path)) return "being part of a model, a run or prepared data";
    const std::string stem = absl::AsciiStrToLower(path.stem().string());
    if (stem == "readme" || stem == "license" || stem == "licence") return kNotes;
    if (has_text_extension(path) || settings_.format != Format::automatic) return "";
    if (const char* cure = conversion_for(path)) return std::format("not being text ({})", cure);
    const Format format = format_of_unnamed(path);
    has_books_ |= format == Format::openiti;
    return format == Format::automatic ? "being of no known kind (--format reads them)" : "";
  }

  const ReadSettings& settings_;
  std::set<fs::path> folders_;  // Already entered, so that a loop of links ends.
  bool has_books_ = false;
};

}  // namespace

bool has_text_extension(const fs::path& path) { return format_of(path) != Format::automatic; }

std::vector<Input> list_files(const Strings& paths, const ReadSettings& settings,
                              ReadCounts& counts) {
  Listing listing(paths, settings);
  std::ranges::stable_sort(listing.inputs, {}, &Input::split);
  std::vector<Input> inputs;
  Strings validation;
  for (const Input& input : listing.inputs) {
    if (input.split != Split::train && !settings.splits.contains(input.split)) {
      listing.skipped["being held out by their data set (to learn one, name it beside its folder)"]
          .push_back(input.path);
      continue;
    }
    inputs.push_back(input);
    if (input.split == Split::validation) validation.push_back(input.path);
  }
  if (!validation.empty())
    note("The validation text is the data set's own: {}.", some_of(validation));
  for (const auto& [reason, files] : listing.skipped) {
    warn("files skipped for {}: {}.", reason, some_of(files));
    counts.skipped_files += std::ssize(files);
  }
  return inputs;
}

}  // namespace intibah
