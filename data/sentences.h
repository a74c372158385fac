#pragma once

#include <map>
#include <optional>

#include "base/files.h"
#include "base/hash.h"

// Generates sentences from a small grammar. data/grammars/README.md describes its files.
namespace intibah {

// Random choices that are the same on every machine.
class Dice {
 public:
  explicit Dice(uint64_t seed) : state_(seed) {}

  int below(size_t bound) {
    state_ = mix(state_, 0);
    return static_cast<int>(state_ % bound);
  }
  const auto& one_of(const auto& items) { return items[below(items.size())]; }

 private:
  uint64_t state_;
};

// The form that a noun asks of a word that agrees with it, in the order of a table's forms.
enum class Agreement : uint8_t { masculine, feminine, masculine_plural, feminine_plural, dual };

struct Noun {
  std::string word;
  Strings kinds;
  Agreement agreement;
};

class SentenceGrammar {
 public:
  // For each letter of a pattern, the index of its noun.
  using Cast = std::map<std::string, int>;

  // Reads the built-in folder data/grammars/NAME. Throws std::invalid_argument if a table names a
  // kind or a noun that does not exist.
  explicit SentenceGrammar(std::string_view name);

  const std::vector<Noun>& nouns() const { return nouns_; }
  // Expands `rule`, and fills its slots with words that suit one another and any nouns of `cast`.
  std::string write(const std::string& rule, Dice& dice, const Cast& cast = {}) const;

 private:
  // One use of a verb, an adjective or a preposition. The nouns' indices are in ascending order.
  struct Row {
    std::vector<int> subjects, objects;
    std::map<std::string, std::string> cells;
  };
  struct Slot;
  struct Draft;

  std::vector<int> nouns_named(std::string_view names) const;
  std::string expand(const std::string& rule, Dice& dice) const;
  const Row* choose_row(Draft& draft, const Slot& slot) const;
  std::optional<std::string> fill_from_noun(Draft& draft, const Slot& slot) const;
  std::optional<std::string> fill_from_table(Draft& draft, const Slot& slot,
                                             std::string_view before) const;
  std::optional<std::string> fill(std::string pattern, Draft draft) const;

  std::vector<Noun> nouns_;
  std::map<std::string, std::vector<Row>> tables_;
  std::map<std::string, Strings> rules_;
};

}  // namespace intibah
