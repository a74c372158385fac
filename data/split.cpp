#include "data/split.h"

#include <algorithm>

#include "tokenizer/utf8.h"

namespace intibah {

std::string_view first_passage(std::string_view text, size_t limit) {
  if (text.size() <= limit) return text;
  const std::string_view room = utf8_prefix(text, limit);
  if (const size_t at = room.rfind('\n'); at != std::string_view::npos && at > 0) {
    return room.substr(0, at + 1);
  }
  const size_t space = room.rfind(' ');  // It stays with the next word, as in the pieces.
  return space > 0 ? room.substr(0, space) : room;
}

Splitter::Splitter(int64_t text_bytes) {
  const double target = std::min(0.04 * static_cast<double>(text_bytes), 1e6);
  share_ = target / static_cast<double>(text_bytes);
  passage_bytes_ = std::max<size_t>(static_cast<size_t>(target / 10), 64);
  owed_ = -target / 20;  // Not the very start, which is often a title or a preface.
}

void Splitter::split(const Part& part, const std::function<void(Part, bool)>& visit) {
  Part run{.opens_document = part.opens_document};
  for (std::string_view rest = part.text; !rest.empty();) {
    const std::string_view passage = first_passage(rest, passage_bytes_);
    rest.remove_prefix(passage.size());
    // Decided before looking at the passage's size, which would favour short documents.
    if (const bool validation = owed_ > 0; validation != in_validation_) {
      if (!run.text.empty()) visit(std::move(run), in_validation_);
      run = {};
      in_validation_ = validation;
    }
    run.text += passage;
    owed_ += (share_ - (in_validation_ ? 1 : 0)) * static_cast<double>(passage.size());
  }
  visit(std::move(run), in_validation_);
}

}  // namespace intibah
