#include <absl/container/flat_hash_map.h>
#include <unicode/uchar.h>
#include <unicode/uscript.h>

#include <algorithm>
#include <queue>

#include "base/utf8.h"
#include "tokenizer/tokenizer.h"

namespace intibah {
namespace {

constexpr double kCoverage = 0.9999;  // Of the text's characters. The rarest are left to bytes.
constexpr int kLongestPiece = 16;     // In characters.
// A piece that comes less often would only hold a word of the text by heart.
constexpr int64_t kLeastOccurrences = 3;

using Symbol = int32_t;
using Pair = std::pair<Symbol, Symbol>;

void for_each_character(std::string_view text, const auto& visit) {
  for (size_t at = 0; at < text.size();) {
    const size_t start = at;
    const UChar32 character = next_character(text, at);
    visit(text.substr(start, at - start), character);
  }
}

// The space, and then the commonest characters.
std::vector<std::string> alphabet_of(const std::vector<CountedWord>& words) {
  absl::flat_hash_map<std::string_view, int64_t> counts;
  int64_t total = 0;
  for (const CountedWord& word : words) {
    for_each_character(word.text, [&](std::string_view spelling, UChar32 character) {
      if (character == 0) return;  // sentencepiece cannot hold it in a piece.
      counts[spelling] += word.count;
      total += word.count;
    });
  }
  std::vector<std::pair<int64_t, std::string_view>> ranked;
  for (const auto& [spelling, count] : counts) ranked.emplace_back(-count, spelling);
  std::ranges::sort(ranked);
  std::vector<std::string> alphabet{" "};
  for (int64_t covered = 0; const auto& [minus_count, spelling] : ranked) {
    if (covered >= kCoverage * total) break;
    covered -= minus_count;
    if (spelling != " ") alphabet.emplace_back(spelling);
  }
  return alphabet;
}

// A space or a mark goes with any script. Digits count as a script of their own, so that a year is
// the same pieces before a comma as before a full stop.
UScriptCode script_of(UChar32 character) {
  if (character == ' ') return USCRIPT_INHERITED;
  if (u_isdigit(character)) return USCRIPT_MATHEMATICAL_NOTATION;
  UErrorCode status = U_ZERO_ERROR;
  return uscript_getScript(character, &status);
}

class Merger {
 public:
  explicit Merger(const std::vector<std::string>& alphabet) {
    for (const std::string& character : alphabet) symbol_for(character, 1);
  }

  // No piece spans two scripts, as from a letter to a comma, or a character outside the alphabet.
  void add(const CountedWord& word) {
    std::vector<Symbol> run;
    UScriptCode run_script = USCRIPT_INHERITED;
    for_each_character(word.text, [&](std::string_view spelling, UChar32 character) {
      const UScriptCode script = script_of(character);
      const auto symbol = symbols_.find(spelling);
      const bool other_script =
          script != run_script && script != USCRIPT_INHERITED && run_script != USCRIPT_INHERITED;
      if (other_script || symbol == symbols_.end()) {
        add_run(std::move(run), word.count);
        run = {};
      }
      if (script != USCRIPT_INHERITED) run_script = script;
      if (symbol != symbols_.end()) run.push_back(symbol->second);
    });
    add_run(std::move(run), word.count);
  }

  // Joins pairs until there are `most` symbols or no common pairs, and returns their spellings.
  std::vector<std::string> merge_until(int64_t most) {
    while (std::ssize(spellings_) < most) {
      for (const Pair& pair : std::exchange(risen_, {})) {
        pairs_[pair].queued = true;
        queue_.emplace(-pairs_[pair].count, pair);
      }
      if (queue_.empty()) break;
      const auto [minus_count, pair] = queue_.top();
      queue_.pop();
      const int64_t count = pairs_[pair].count;
      if (count < kLeastOccurrences) continue;
      if (count == -minus_count) merge(pair);
      if (count < -minus_count) queue_.emplace(-count, pair);  // It has fallen since.
    }
    return spellings_;
  }

 private:
  struct Run {
    std::vector<Symbol> symbols;
    int64_t count;
  };
  struct Occurrences {
    int64_t count = 0;
    std::vector<int32_t> runs;  // All that hold the pair, and some that once did.
    bool queued = true;         // False while it waits in risen_.
  };

  Symbol symbol_for(const std::string& spelling, int length) {
    const auto [entry, is_new] = symbols_.try_emplace(spelling, spellings_.size());
    if (is_new) {
      spellings_.push_back(spelling);
      lengths_.push_back(length);
    }
    return entry->second;
  }

  void add_run(std::vector<Symbol> symbols, int64_t count) {
    if (symbols.size() < 2) return;
    for (size_t i = 0; i + 1 < symbols.size(); ++i)
      tally({symbols[i], symbols[i + 1]}, count, runs_.size());
    runs_.push_back({std::move(symbols), count});
  }

  void tally(Pair pair, int64_t change, int32_t run) {
    if (lengths_[pair.first] + lengths_[pair.second] > kLongestPiece) return;
    Occurrences& found = pairs_[pair];
    found.count += change;
    if (change < 0) return;
    found.runs.push_back(run);
    if (found.queued) risen_.push_back(pair);
    found.queued = false;
  }

  void merge(Pair pair) {
    const auto [left, right] = pair;
    const Symbol joined =
        symbol_for(spellings_[left] + spellings_[right], lengths_[left] + lengths_[right]);
    for (const int32_t run : std::exchange(pairs_[pair].runs, {})) {
      auto& [symbols, count] = runs_[run];
      for (size_t i = 0; i + 1 < symbols.size(); ++i) {
        if (symbols[i] != left || symbols[i + 1] != right) continue;
        tally(pair, -count, run);
        if (i > 0) {
          tally({symbols[i - 1], left}, -count, run);
          tally({symbols[i - 1], joined}, count, run);
        }
        if (i + 2 < symbols.size()) {
          tally({right, symbols[i + 2]}, -count, run);
          tally({joined, symbols[i + 2]}, count, run);
        }
        symbols[i] = joined;
        symbols.erase(symbols.begin() + i + 1);
      }
    }
  }

  absl::flat_hash_map<std::string, Symbol> symbols_;
  std::vector<std::string> spellings_;
  std::vector<int> lengths_;
  std::vector<Run> runs_;
  absl::flat_hash_map<Pair, Occurrences> pairs_;
  std::vector<Pair> risen_;
  // The commonest pair is on top, and among equals the one of the oldest symbols.
  using Entry = std::pair<int64_t, Pair>;
  std::priority_queue<Entry, std::vector<Entry>, std::greater<>> queue_;
};

}  // namespace

std::vector<std::string> learn_pieces(const std::vector<CountedWord>& words, int64_t most) {
  const std::vector<std::string> alphabet = alphabet_of(words);
  Merger merger(alphabet);
  for (const CountedWord& word : words) merger.add(word);
  std::vector<std::string> pieces = merger.merge_until(most);
  std::ranges::rotate(pieces, pieces.begin() + std::ssize(alphabet));
  return pieces;
}

}  // namespace intibah
