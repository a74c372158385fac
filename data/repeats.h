#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include "data/prepare.h"

// Finds text that comes twice. Comparisons ignore white space, diacritics, tatweel, and the
// differences among أ إ آ ا, between ى and ي, and between ة and ه.
namespace intibah {

// The start of `text` up to the end of a sentence or a line, within `limit` bytes.
std::string_view first_sentence(std::string_view text, size_t limit = 1024);

// Hashes of a text and of its long lines. Any thread may compute them.
struct TextKeys {
  struct Line {
    size_t begin, end;  // In bytes, with its line break.
    uint64_t key;
    int64_t characters;
  };
  TextKeys() = default;
  explicit TextKeys(std::string_view text);

  uint64_t whole = 0;
  int64_t characters = 0;
  std::vector<Line> long_lines;
};

// Drops long documents that came before, and cuts boilerplate, which is long lines that came
// before, out of the others. Short ones, such as headings, repeat by nature.
class Repeats {
 public:
  explicit Repeats(bool may_cut_lines) : may_cut_lines_(may_cut_lines) {}

  void add_validation(const TextKeys& keys);
  // Returns what is to be kept of `part`, and counts the rest in `report`.
  std::string new_text(const Part& part, const TextKeys& keys, PrepareReport& report);

 private:
  enum class Seen : uint8_t { never, in_training, in_validation };

  Seen see(uint64_t key);
  std::vector<Seen> lines_to_cut(const TextKeys& keys);

  bool may_cut_lines_;
  absl::flat_hash_set<uint64_t> training_;
  absl::flat_hash_map<uint64_t, int64_t> validation_;  // Each key's sightings in training.
  bool dropped_ = false;                               // The part before.
};

// Finds copies of the validation text in the training text, however they are wrapped, punctuated or
// vocalised. A phrase that the training text has many times, as in articles written from a
// template, is no leak.
class LeakFinder {
 public:
  explicit LeakFinder(const std::vector<Part>& validation);
  // A line of these that has `least` characters is a leak by itself, unless the training text has
  // it over `most_copies` times, as it may have a template.
  void add_lines(const std::vector<Part>& parts, int64_t least, int64_t most_copies);
  // Must see all the training text first, on any threads. Returns whether `text` may hold a leak.
  bool count(std::string_view text);
  // Whether `text` is a whole validation document that the training text has many times.
  bool is_refrain(std::string_view text) const;
  void treat_as_leak(std::string_view refrain);
  // The share of the validation text's phrases that count() has seen, but not many times.
  double share_found() const;
  // Returns `text` without the sentences that a leak touches.
  std::string without_leaks(std::string_view text) const;

 private:
  bool is_rare(uint64_t key) const;

  absl::flat_hash_map<uint64_t, int64_t> counts_;  // Of validation phrases in the training text.
  struct LineCount {
    int64_t most_copies, copies = 0;
  };
  absl::flat_hash_map<uint64_t, LineCount> lines_;
};

}  // namespace intibah
