// Finds the files to read.
#include <absl/strings/ascii.h>
#include <fcntl.h>
#include <unicode/ucnv.h>
#include <unicode/unistr.h>

#include "base/stored.h"
#include "data/read/formats.h"

namespace intibah {
namespace {

// This tells what a file holds if its name does not. Bytes that do not decode are let through, so
// that a damaged corpus is still recognised and then refused by its reader.
std::string start_of(const fs::path& file) {
  if (!fs::is_regular_file(file)) return "";
  const std::string bytes = ByteReader(file).next();
  UErrorCode status = U_ZERO_ERROR;
  int32_t mark = 0;
  const char* encoding = ucnv_detectUnicodeSignature(bytes.data(), bytes.size(), &mark, &status);
  std::string start;
  icu::UnicodeString(&bytes[mark], bytes.size() - mark, encoding != nullptr ? encoding : "utf-8")
      .toUTF8String(start);
  return start;
}

// A file's or a folder's name that has one of the words that Hugging Face's `datasets` looks for.
struct SplitName {
  Split split;
  std::string before, after;  // That word. `after` lacks the extension, and the numbers of a shard.
};

std::optional<SplitName> split_named(const fs::path& path) {
  static const RE2 words(R"((.*[-._ \d])?(?:(train(?:ing)?)|(val(?:id|idation)?|dev))"
                         R"(|test(?:ing)?|eval(?:uation)?)([-._ \d].*)?)",
                         RE2::Latin1);
  static const RE2 shard(R"(\..*|-of-|[\da-f]*\d[\da-f]*|[-_])", RE2::Latin1);
  std::optional<SplitName> last;
  for (const fs::path& part : path) {
    std::string before, train, validation, after;
    const std::string name = absl::AsciiStrToLower(part.string());
    if (!RE2::FullMatch(name, words, &before, &train, &validation, &after)) continue;
    RE2::GlobalReplace(&after, shard, "");
    last = {Split::test, before, after};
    if (!train.empty()) last->split = Split::train;
    if (!validation.empty()) last->split = Split::validation;
  }
  return last;
}

// A data set's names differ only in the split's word, as "my train" and "my test" do. Or they have
// no spaces, and either begin alike, as ar_train_labelled and ar_test do, or one is that word
// alone. Titles, such as "The Turing Test", do neither.
bool are_of_one_set(const SplitName& first, const SplitName& second) {
  if (first.before == second.before && first.after == second.after) return true;
  const std::string one = first.before + first.after, other = second.before + second.after;
  if ((one + other).find(' ') != std::string::npos) return false;
  return first.before == second.before || one.empty() || other.empty();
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

  // Finds a data set among a folder's files or, with no folder, among those that the user named.
  void find_splits(std::span<Input> files, const fs::path& folder) const {
    if (settings_.split_use == SplitUse::none) return;
    const auto name_of_split = [&](const Input& input) {
      if (!folder.empty()) return split_named(input.path.lexically_relative(folder));
      return input.named ? split_named(input.path.filename()) : std::nullopt;
    };
    std::map<std::string, SplitName> training;
    for (const Input& input : files) {
      const auto name = name_of_split(input);
      if (name && name->split == Split::train) training.emplace(name->before + name->after, *name);
    }
    for (Input& input : files) {
      const auto name = name_of_split(input);
      for (const auto& [rest, sibling] : training) {
        if (name && are_of_one_set(*name, sibling)) input.split = name->split;
      }
      if (input.split == Split::validation && settings_.split_use == SplitUse::train_only)
        input.split = Split::test;
    }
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
    if (is_stored_file(path) || path.extension() == ".partial")
      return "being part of a model, a run or prepared data";
    const Format by_name = format_of(path);
    if ((by_name == Format::csv || by_name == Format::json) && !command_that_wrote(path).empty())
      return "being results that Intibah wrote";
    const std::string stem = absl::AsciiStrToLower(path.stem().string());
    if (stem == "readme" || stem == "license" || stem == "licence") return kNotes;
    if (by_name != Format::automatic || settings_.format != Format::automatic) return "";
    if (const std::string kind = conversion_for(path, "FILE"); !kind.empty())
      return std::format("not being text (each is {})", kind);
    const std::string start = start_of(path);
    const Format format = format_by_content(start);
    has_books_ |= format == Format::openiti;
    if (format != Format::automatic) return "";
    return arabic_lead(start) > 0 ? "being Arabic of no known kind (name them to read them)"
                                  : "being of no known kind";
  }

  const ReadSettings& settings_;
  std::set<fs::path> folders_;  // Already entered, so that a loop of links ends.
  bool has_books_ = false;
};

}  // namespace

std::vector<Input> list_files(const Strings& paths, const ReadSettings& settings,
                              ReadCounts& counts) {
  Listing listing(paths, settings);
  std::ranges::stable_sort(listing.inputs, {}, &Input::split);
  std::vector<Input> inputs;
  Strings validation;
  for (const Input& input : listing.inputs) {
    const auto is_learnt_copy = [&](const Input& other) {
      return other.named && other.split == Split::train && other.path != "-" &&
             fs::equivalent(other.path, input.path);
    };
    if (input.split == Split::test) {
      if (std::ranges::any_of(listing.inputs, is_learnt_copy)) continue;
      listing.skipped["being held out by their data set (to learn one, name it beside its folder)"]
          .push_back(input.path);
    }
    // A test file is read all the same, so that copies of it can be found in the others.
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
