#include "data/sentences.h"

#include <absl/strings/match.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>

#include <set>
#include <span>

namespace intibah {
namespace {

constexpr std::string_view kArticle = "ال";

using Cells = std::map<std::string, std::string>;

std::vector<Cells> rows_of(std::string_view table) {
  const Strings lines = absl::StrSplit(table, '\n', absl::SkipEmpty());
  const Strings header = absl::StrSplit(lines[0], '\t');
  std::vector<Cells> rows;
  for (const std::string& line : std::span(lines).subspan(1)) {
    Strings values = absl::StrSplit(line, '\t');
    values.resize(header.size());
    Cells& row = rows.emplace_back();
    for (size_t n = 0; n < header.size(); ++n) row[header[n]] = values[n];
  }
  return rows;
}

Strings split_words(std::string_view text) { return absl::StrSplit(text, ' ', absl::SkipEmpty()); }

bool has_kind(const Strings& kinds, std::string_view kind) {
  return std::ranges::find(kinds, kind) != kinds.end();
}

Agreement agreement_of(const Cells& row) {
  const bool feminine = row.at("gender") == "feminine";
  if (row.at("number") == "singular") return feminine ? Agreement::feminine : Agreement::masculine;
  if (row.at("number") == "dual") return Agreement::dual;
  // A plural that is not of people agrees as a feminine singular does.
  if (!has_kind(split_words(row.at("kinds")), "person")) return Agreement::feminine;
  return feminine ? Agreement::feminine_plural : Agreement::masculine_plural;
}

Agreement singular_of(Agreement agreement) {
  if (agreement == Agreement::masculine_plural) return Agreement::masculine;
  return agreement == Agreement::feminine_plural ? Agreement::feminine : agreement;
}

// `forms` is one for all, or one for each kind of agreement with / between them.
std::optional<std::string> form_for(Agreement agreement, std::string_view forms) {
  const Strings all = absl::StrSplit(forms, '/');
  const size_t index = all.size() == 1 ? 0 : static_cast<size_t>(agreement);
  if (index >= all.size()) return std::nullopt;
  return all[index];
}

// A rule is a line "name:", and then its patterns, indented. "3×" makes one thrice as likely.
std::map<std::string, Strings> rules_of(std::string_view text) {
  std::map<std::string, Strings> rules;
  std::string name;
  for (const std::string_view line : absl::StrSplit(text, '\n', absl::SkipEmpty())) {
    if (line.starts_with('#')) continue;
    if (!line.starts_with(' ')) {
      name = line.substr(0, line.find(':'));
      continue;
    }
    const Strings parts = absl::StrSplit(line, "×");
    const int weight = parts.size() > 1 ? std::stoi(parts[0]) : 1;
    rules[name].insert(rules[name].end(), weight, parts.back());
  }
  return rules;
}

// A tatweel marks where a prefix or a suffix attaches. The letter before a suffix may change.
std::string joined(std::string_view text) {
  std::string sentence = absl::StrJoin(split_words(text), " ");
  absl::StrReplaceAll({{"لـ ال", "لل"}, {"ـ ـ", ""}, {"ـ ", ""}, {" ـ", "ـ"}}, &sentence);
  absl::StrReplaceAll({{"علىـ", "علي"}, {"إلىـ", "إلي"}, {"ىـ", "ا"}, {"ةـ", "ت"}, {"ـ", ""}},
                      &sentence);
  return absl::StrReplaceAll(sentence, {{" .", "."}, {" ،", "،"}, {" ؟", "؟"}});
}

}  // namespace

// What stands between braces in a pattern: LETTER WHAT.COLUMN ARGUMENT.
struct SentenceGrammar::Slot {
  explicit Slot(std::string_view text) {
    Strings parts = split_words(text);
    parts.resize(3);
    letter = parts[0];
    std::tie(what, column) = std::pair<std::string, std::string>(absl::StrSplit(parts[1], '.'));
    argument = parts[2];
  }

  std::string letter, what, column, argument;
};

// What one sentence has chosen so far.
struct SentenceGrammar::Draft {
  Dice& dice;
  Cast cast;
  std::map<Strings, const Row*> rows;  // By the table's name and the letters of its nouns.
};

SentenceGrammar::SentenceGrammar(std::string_view name) {
  const std::string folder = std::format("data/grammars/{}/", name);
  rules_ = rules_of(embedded_files().at(folder + "patterns.txt"));
  for (const Cells& row : rows_of(embedded_files().at(folder + "nouns.tsv"))) {
    const Strings kinds = split_words(row.at("kinds") + ' ' + row.at("number"));
    for (const std::string& word : split_words(row.at("nouns")))
      nouns_.push_back({word, kinds, agreement_of(row)});
  }
  for (const auto& [path, content] : embedded_files()) {
    const fs::path file = path;
    if (!path.starts_with(folder) || file.extension() != ".tsv" || file.stem() == "nouns") continue;
    for (Cells& cells : rows_of(content)) {
      tables_[file.stem()].push_back(
          {nouns_named(cells["subjects"]), nouns_named(cells["objects"]), cells});
    }
  }
}

std::vector<int> SentenceGrammar::nouns_named(std::string_view names) const {
  std::set<int> found;
  for (const std::string& name : split_words(names)) {
    bool exists = false;
    for (int n = 0; n < std::ssize(nouns_); ++n) {
      if (nouns_[n].word != name && !has_kind(nouns_[n].kinds, name)) continue;
      found.insert(n);
      exists = true;
    }
    if (!exists) throw std::invalid_argument("the grammar has no noun or kind " + name);
  }
  return {found.begin(), found.end()};
}

std::string SentenceGrammar::expand(const std::string& rule, Dice& dice) const {
  std::string pattern = dice.one_of(rules_.at(rule));
  for (size_t begin = 0; (begin = pattern.find('<')) != std::string::npos;) {
    const size_t length = pattern.find('>') - begin + 1;
    pattern.replace(begin, length, expand(pattern.substr(begin + 1, length - 2), dice));
  }
  return pattern;
}

// Takes a row that suits the nouns that are cast already, and casts the others from it. Returns
// null if no row suits.
const SentenceGrammar::Row* SentenceGrammar::choose_row(Draft& draft, const Slot& slot) const {
  const std::string &subject = slot.letter, &object = slot.argument;
  const auto cast_as = [&](const std::string& letter) {
    return draft.cast.contains(letter) ? draft.cast.at(letter) : -1;
  };
  const auto admits = [](const std::vector<int>& nouns, int noun) {
    return noun < 0 || std::ranges::binary_search(nouns, noun);
  };
  const int subject_noun = cast_as(subject), object_noun = cast_as(object);
  std::vector<const Row*> suitable;
  for (const Row& row : tables_.at(slot.what)) {
    if (row.objects.empty() != object.empty()) continue;
    if (admits(row.subjects, subject_noun) && admits(row.objects, object_noun))
      suitable.push_back(&row);
  }
  if (suitable.empty()) return nullptr;
  const Row* row = draft.dice.one_of(suitable);
  draft.cast.try_emplace(subject, draft.dice.one_of(row->subjects));
  if (object.empty()) return row;
  draft.cast.try_emplace(object, draft.dice.one_of(row->objects));
  return draft.cast.at(subject) == draft.cast.at(object) ? nullptr : row;
}

// {a}, {a bare}, {a accusative}, {a is KIND} or {a هو/هي}. Returns nothing if the noun does not
// suit the slot.
std::optional<std::string> SentenceGrammar::fill_from_noun(Draft& draft, const Slot& slot) const {
  draft.cast.try_emplace(slot.letter, draft.dice.below(nouns_.size()));
  const Noun& noun = nouns_[draft.cast.at(slot.letter)];
  if (slot.what.empty()) return noun.word;
  if (slot.what == "is") {
    if (!has_kind(noun.kinds, slot.argument)) return std::nullopt;
    return "";
  }
  if (slot.what != "bare" && slot.what != "accusative") return form_for(noun.agreement, slot.what);

  if (!noun.word.starts_with(kArticle)) return std::nullopt;
  const std::string bare = noun.word.substr(kArticle.size());
  const bool takes_alef =
      !bare.ends_with("ة") && !bare.ends_with("ى") && !bare.ends_with("ا") && !bare.ends_with("اء");
  return slot.what == "accusative" && takes_alef ? bare + "ا" : bare;
}

// {a TABLE.COLUMN b}, where the column and the object may be absent. `before` is the pattern up to
// this slot. Returns nothing if no row suits the nouns.
std::optional<std::string> SentenceGrammar::fill_from_table(Draft& draft, const Slot& slot,
                                                            std::string_view before) const {
  const Row*& row = draft.rows[{slot.what, slot.letter, slot.argument}];
  if (row == nullptr) row = choose_row(draft, slot);
  if (row == nullptr) return std::nullopt;
  if (slot.column.empty()) return "";

  Agreement agreement = nouns_[draft.cast.at(slot.letter)].agreement;
  const bool follows_noun = absl::StrContains(before, '{' + slot.letter + '}') ||
                            absl::StrContains(before, '{' + slot.letter + " bare}");
  // A verb that comes before its subject is singular.
  if (slot.what == "verb" && !follows_noun) agreement = singular_of(agreement);
  const Strings alternatives = absl::StrSplit(row->cells.at(slot.column), '|');
  return form_for(agreement, draft.dice.one_of(alternatives));
}

// The tables' slots are filled first, and from the end. So the predicate chooses the subject, and a
// verb that suits few nouns is as common as one that suits many.
std::optional<std::string> SentenceGrammar::fill(std::string pattern, Draft draft) const {
  for (const bool from_tables : {true, false}) {
    for (int64_t begin = std::ssize(pattern) - 1; begin >= 0; --begin) {
      if (pattern[begin] != '{') continue;
      const size_t length = pattern.find('}', begin) - begin + 1;
      const Slot slot(pattern.substr(begin + 1, length - 2));
      if (tables_.contains(slot.what) != from_tables) continue;
      const auto words = from_tables ? fill_from_table(draft, slot, pattern.substr(0, begin))
                                     : fill_from_noun(draft, slot);
      if (!words) return std::nullopt;
      pattern.replace(begin, length, *words);
    }
  }
  std::string sentence = joined(pattern);
  // A word that comes twice, such as في before two places, seldom makes sense.
  const Strings words = absl::StrSplit(sentence, absl::ByAnyChar(" ."), absl::SkipEmpty());
  if (std::set(words.begin(), words.end()).size() < words.size()) return std::nullopt;
  return sentence;
}

std::string SentenceGrammar::write(const std::string& rule, Dice& dice, const Cast& cast) const {
  constexpr int kMostPatterns = 100, kTriesEach = 30;
  for (int patterns = 0; patterns < kMostPatterns; ++patterns) {
    const std::string pattern = expand(rule, dice);
    for (int tries = 0; tries < kTriesEach; ++tries) {
      if (const auto sentence = fill(pattern, {dice, cast})) return *sentence;
    }
  }
  throw std::invalid_argument("no words suit the patterns of the rule " + rule);
}

}  // namespace intibah
