// Hands over the documents of the user's files.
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

// Keeps `origin` up to date for each call of `visit`.
void read_input(InputFile& file, const ReadSettings& settings, ReadCounts& counts, Origin& origin,
                const std::function<void(Part)>& visit) {
  int64_t parts = 0;
  DocumentBuilder documents(settings, [&](Part part) {
    ++parts;
    if (!file.is_table() && part.opens_document)
      origin.row = settings.split_on == SplitOn::line ? file.lines().number() : origin.row + 1;
    visit(std::move(part));
  });
  const Strings fields = settings.fields.empty() ? Strings{"text"} : settings.fields;
  int64_t empty_rows = 0;
  Strings first_empty_rows;
  const auto visit_row = [&](Row row) {
    std::string text;
    for (std::string& value : row.values) {
      if (is_blank(value)) continue;
      text = text.empty() ? std::move(value) : std::format("{}\n{}", text, value);
    }
    ++origin.row;
    origin.columns = std::move(row.columns);
    std::erase_if(origin.columns, [&](const auto& column) {
      return std::ranges::any_of(fields, std::bind_front(is_same_name, column.first));
    });
    const int64_t before = parts;
    if (!text.empty()) documents.add_row(std::move(text));
    if (parts == before && ++empty_rows < 100)
      first_empty_rows.push_back(file.position(row.position));
  };

  if (file.is_table()) {
    counts.replaced += file.read_table(
        {fields, settings.keeps_columns, std::bind_front(check_text_fields, fields), visit_row});
  } else {
    documents.read(file.lines(), file.format());
  }
  counts.empty_rows += empty_rows;
  if (empty_rows > 0) {
    warn("{}: rows skipped for having no text: {}.", file.name(),
         some_of(first_empty_rows, empty_rows));
  } else if (parts == 0) {
    warn("{} has no text.", file.name());
  }
}

}  // namespace

void read_parts(const Strings& paths, const ReadSettings& settings, ReadCounts& counts,
                const std::function<void(Part, const Origin&, double)>& visit) {
  const std::vector<Input> inputs = list_files(paths, settings, counts);
  double total = 1;
  double done = 0;
  for (const Input& input : inputs) total += static_cast<double>(input.bytes);
  InputWarnings warnings(settings);
  bool any_text = false;
  for (const Input& input : inputs) {
    InputFile file(input.path, settings);
    Origin origin{
        .file = input.path, .split = input.split, .is_plain_text = file.format() == Format::text};
    const bool is_test = input.split == Split::test;  // It has been counted as skipped.
    try {
      read_input(file, settings, counts, origin, [&](Part part) {
        if (!is_test) any_text = true;
        if (!is_test) warnings.see(part.text);
        visit(std::move(part), origin, (done + std::min(file.bytes_read(), input.bytes)) / total);
      });
      if (!is_test) ++counts.files;
    } catch (const NoTextField& error) {
      if (is_test) continue;
      const std::string flag = field_flag(input.path, settings, file.format());
      const std::string cure = flag.empty() ? "" : " For its most Arabic column, give " + flag;
      if (input.named) throw NoTextField("{}{}", error.what(), cure);
      warn("skipped: {}{}", error.what(), cure);
      ++counts.skipped_files;
    }
    warnings.end_file(input.path, file.is_table());
    done += input.bytes;
  }
  warnings.warn_of_all();
  if (!any_text) {
    throw UserError("found no text in {}{}. {}", paths.empty() ? "the input" : paths.front(),
                    paths.size() > 1 ? " or the other paths" : "",
                    counts.files > 0 ? "What was read is empty, or has only rows without text."
                    : counts.skipped_files > 0 ? "The warnings above say what to do with its files."
                                               : "It holds no files.");
  }
}

void read_documents(const Strings& paths, const ReadSettings& settings,
                    const std::function<void(std::string, const Origin&)>& visit) {
  std::string document;
  Origin its_origin;
  ReadCounts counts;
  read_parts(paths, settings, counts,
             [&](const Part& part, const Origin& origin, double /*share*/) {
               if (part.opens_document) {
                 if (!document.empty()) visit(document, its_origin);
                 document.clear();
                 its_origin = origin;
               }
               document += part.text;
             });
  visit(std::move(document), its_origin);
}

}  // namespace intibah
