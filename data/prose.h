#pragma once

#include "data/documents.h"
#include "data/lines.h"
#include "data/remover.h"

// From lines of text to documents: plain text, WikiExtractor's output and OpenITI's books.
namespace intibah {

// Gathers lines into documents, as --split-on, --separator and --remove ask, and hands those over
// in parts.
class DocumentBuilder {
 public:
  DocumentBuilder(const ReadSettings& settings, std::function<void(Part)> visit);

  void read(LineReader& lines, Format format);
  void add_row(std::string text);  // One document, but for the separators in it.

 private:
  void read_openiti(LineReader& lines);
  void add_line(std::string_view line);
  void add_text(std::string_view text);  // A line, or what separators leave of one.
  void end_document();
  void hand_over(Part part);
  bool has_separator(std::string_view text) const;

  SplitOn split_on_;
  std::string separator_;
  Remover remover_;
  bool cuts_lines_;
  std::function<void(Part)> visit_;
  bool blank_line_ends_ = false;  // In plain text, until a separator is seen.
  Part part_;
  std::string gap_;  // Line ends and blank lines, which count only if the document goes on.
};

}  // namespace intibah
