#pragma once

#include <fstream>

#include "data/prepare.h"

// A text that may not fit in memory, as a stream of parts that can be read again and again.
namespace intibah {

using VisitPart = std::function<void(Part)>;
// Calls `visit` with each part, in order. `stage` names the work for the progress bar.
using ForEachPart = std::function<void(std::string_view stage, const VisitPart& visit)>;

// Keeps parts in a file that has no name, so that nothing is left if the process is killed.
class PartStore {
 public:
  PartStore(const fs::path& folder, OnProgress progress);

  void add(const Part& part);
  void for_each(std::string_view stage, const VisitPart& visit);
  int64_t bytes() const { return bytes_; }

 private:
  std::fstream file_;
  OnProgress progress_;
  int64_t bytes_ = 0;
};

// Hands on the parts that have text. If an empty one opened a document, the next one does.
class WithoutEmptyParts {
 public:
  explicit WithoutEmptyParts(VisitPart visit) : visit_(std::move(visit)) {}

  void operator()(Part part) {
    opens_document_ |= part.opens_document;
    if (part.text.empty()) return;
    visit_({std::move(part.text), opens_document_});
    opens_document_ = false;
  }

 private:
  VisitPart visit_;
  bool opens_document_ = false;
};

}  // namespace intibah
