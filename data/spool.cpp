#include "data/spool.h"

#include <fstream>

#include "base/error.h"

namespace intibah {

// A part is stored as twice its size, plus one if it opens a document, and then its text.
void Spool::append(const Part& part) {
  const uint64_t header = part.text.size() * 2 + (part.opens_document ? 1 : 0);
  buffer_.append(reinterpret_cast<const char*>(&header), sizeof header).append(part.text);
  text_bytes_ += std::ssize(part.text);
  if (buffer_.size() > 1 << 20) file_.append(std::exchange(buffer_, {}));
}

void Spool::replay(const std::function<void(Part, double)>& visit) {
  file_.append(std::exchange(buffer_, {}));
  std::ifstream file(path_, std::ios::binary);
  for (int64_t done = 0; done < text_bytes_;) {
    uint64_t header = 0;
    file.read(reinterpret_cast<char*>(&header), sizeof header);
    Part part{std::string(header / 2, '\0'), header % 2 == 1};
    file.read(part.text.data(), std::ssize(part.text));
    if (!file) throw UserError("cannot read back {}. Prepare the text again.", path_.string());
    const double share = static_cast<double>(done) / static_cast<double>(text_bytes_);
    done += std::ssize(part.text);
    visit(std::move(part), share);
  }
}

}  // namespace intibah
