#include "data/documents.h"

#include "base/terminal.h"
#include "data/doubts.h"
#include "data/input_file.h"
#include "data/listing.h"
#include "data/prose.h"

namespace intibah {
namespace {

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

// `visit` also hears the share of the file read so far.
void read_input(InputFile& file, const ReadSettings& settings, ReadCounts& counts,
                const std::function<void(Part, double)>& visit) {
  double share = 0;
  int64_t parts = 0;
  DocumentBuilder documents(settings, [&](Part part) {
    // Not for every part, because asking is a system call.
    if (parts++ % 256 == 0 || part.text.size() > 4096) share = file.share();
    visit(std::move(part), share);
  });
  int64_t empty_rows = 0;
  int64_t first_empty_row = 0;
  const auto visit_row = [&](Fields values, int64_t row) {
    std::string text;
    for (std::string& value : values) {
      if (is_blank(value)) continue;
      if (text.empty()) {
        text = std::move(value);
      } else {
        text.append("\n").append(value);
      }
    }
    const int64_t before = parts;
    if (!text.empty()) documents.add_row(std::move(text));
    if (parts == before && empty_rows++ == 0) first_empty_row = row;
  };

  const Fields fields = settings.fields.empty() ? Fields{"text"} : settings.fields;
  if (file.is_table()) {
    counts.replaced +=
        file.read_table({fields, std::bind_front(check_text_fields, fields), visit_row});
  } else {
    documents.read(file.lines(), file.format());
  }
  counts.empty_rows += empty_rows;
  if (empty_rows > 0) {
    warn("{}: rows skipped for having no text: {}, the first at {}.", file.name(), empty_rows,
         file.place(first_empty_row));
  } else if (parts == 0) {
    warn("{} has no text.", file.name());
  }
}

}  // namespace

bool has_text_extension(const fs::path& path) { return format_of(path) != Format::automatic; }

ReadCounts read_parts(const std::vector<std::string>& paths, const ReadSettings& settings,
                      const std::function<void(Part, const fs::path&, double)>& visit) {
  const Listing listing = list_inputs(paths, settings);
  ReadCounts counts;
  for (const auto& [reason, files] : listing.skipped) {
    warn("files skipped for {}: {}.", reason, some_of(files));
    counts.skipped_files += std::ssize(files);
  }
  double total = 1;
  double done = 0;
  for (const Input& input : listing.inputs) total += static_cast<double>(input.bytes);
  Doubts doubts;
  bool any_text = false, enough = false;
  for (const Input& input : listing.inputs) {
    const auto bytes = static_cast<double>(input.bytes);
    InputFile file(input.path, settings);
    try {
      read_input(file, settings, counts, [&](Part part, double share) {
        any_text = true;
        doubts.see(part.text);
        visit(std::move(part), input.path, (done + share * bytes) / total);
      });
      ++counts.files;
    } catch (const NoTextField& error) {
      if (input.named) throw;
      warn("skipped: {}", error.what());
      ++counts.skipped_files;
    } catch (const EnoughText&) {
      enough = true;
    }
    doubts.end_file(file.name(), file.is_table());
    done += bytes;
    if (enough) break;
  }
  doubts.warn_of_all();
  if (!any_text) {
    throw UserError("found no text in {}{}. {}", paths.empty() ? "the input" : paths.front(),
                    paths.size() > 1 ? " or the other paths" : "",
                    counts.files > 0 ? "What was read is empty, or has only rows without text."
                                     : "A folder's files are known by their extensions. Pass "
                                       "--format, or name any other file itself.");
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
