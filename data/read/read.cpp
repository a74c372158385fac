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
      if (!is_blank(value)) text = text.empty() ? std::move(value) : text + '\n' + value;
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

}  // namespace

bool has_text_extension(const fs::path& path) { return format_of(path) != Format::automatic; }

void read_parts(const Strings& paths, const ReadSettings& settings, ReadCounts& counts,
                const std::function<void(Part, const fs::path&, double)>& visit) {
  const Listing listing = list_inputs(paths, settings);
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
                    counts.files > 0
                        ? "What was read is empty, or has only rows without text."
                        : "A folder's files are known by their extensions. ForwardOptions "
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

}  // namespace intibah
