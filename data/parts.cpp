#include "data/parts.h"

#include <unistd.h>

namespace intibah {

PartStore::PartStore(const fs::path& folder, OnProgress progress) : progress_(std::move(progress)) {
  std::string name = folder / ".intibah-XXXXXX";
  close(mkstemp(name.data()));
  file_.open(name, std::ios::in | std::ios::out | std::ios::binary);
  if (!file_) fail("write in", folder);
  fs::remove(name);
}

// A part is stored as twice its size, plus one if it opens a document, and then its text.
void PartStore::add(const Part& part) {
  const uint64_t header = part.text.size() * 2 + (part.opens_document ? 1 : 0);
  file_.write(reinterpret_cast<const char*>(&header), sizeof header);
  file_ << part.text;
  if (!file_) fail("write", "the cleaned text");
  bytes_ += std::ssize(part.text);
}

void PartStore::for_each(std::string_view stage, const VisitPart& visit) {
  if (!file_.flush()) fail("write", "the cleaned text");
  file_.seekg(0);
  for (int64_t done = 0; done < bytes_;) {
    uint64_t header = 0;
    file_.read(reinterpret_cast<char*>(&header), sizeof header);
    Part part{std::string(header / 2, '\0'), header % 2 == 1};
    if (!file_.read(part.text.data(), std::ssize(part.text))) fail("read", "the cleaned text");
    done += std::ssize(part.text);
    visit(std::move(part));
    progress_(stage, static_cast<double>(done) / bytes_);
  }
}

}  // namespace intibah
