// The last stage of a corpus: keeping what is held out from being learnt.
#include "data/corpus.h"
#include "data/parallel_queue.h"
#include "data/repeats.h"

namespace intibah {
namespace {

// Shows `leaks` all the training text. Returns, for each part, whether it may hold a leak.
std::vector<bool> find_suspects(const Corpus& corpus, LeakFinder& leaks, int64_t threads) {
  struct Item {
    std::string text;
    bool suspect = false;
  };
  std::vector<bool> suspects;
  ParallelQueue<Item> queue(
      threads, [&](Item& item, int64_t /*thread*/) { item.suspect = leaks.count(item.text); },
      [&](const Item& item) { suspects.push_back(item.suspect); });
  corpus.for_each_training_part(
      "Comparing", [&](const Part& part) { queue.add({part.text}, part.text.size()); });
  queue.flush();
  return suspects;
}

// A refrain is a short document that the training text has many times. Refrains stay in training,
// where they belong, and leave the validation text that we chose, so they flatter no score. But if
// they are most of that text, the corpus is many copies of itself, and they leave training instead.
void settle_refrains(Corpus& corpus, LeakFinder& leaks) {
  const auto is_refrain = [&](const Part& part) { return leaks.is_refrain(part.text); };
  size_t all_bytes = 0, refrain_bytes = 0;
  for (const Part& part : corpus.validation) {
    all_bytes += part.text.size();
    if (is_refrain(part)) refrain_bytes += part.text.size();
  }
  for (const Part& part : corpus.validation) {
    if (2 * refrain_bytes > all_bytes && is_refrain(part)) leaks.treat_as_leak(part.text);
  }
  // Somebody else will score the model on the test text, so none of it may be learnt.
  for (const Part& part : corpus.test) {
    if (is_refrain(part)) leaks.treat_as_leak(part.text);
  }
  if (!corpus.validation_is_given) std::erase_if(corpus.validation, is_refrain);
}

void count_leak(std::string_view before, std::string_view after, PrepareReport& report) {
  report.overlap_bytes += std::ssize(before) - std::ssize(after);
  if (after.empty()) {
    ++report.overlap.documents;
  } else if (after.size() < before.size()) {
    const int64_t lines = std::ranges::count(before, '\n') - std::ranges::count(after, '\n');
    report.overlap.lines += std::max<int64_t>(1, lines);
  }
}

}  // namespace

void drop_leaks(Corpus& corpus, const PrepareSettings& settings, PrepareReport& report) {
  std::vector<Part> held_out = corpus.validation;
  held_out.insert(held_out.end(), corpus.test.begin(), corpus.test.end());
  if (held_out.empty()) return;
  const auto leaks = std::make_shared<LeakFinder>(held_out);
  const bool are_rows = settings.has_rows_of_fields();
  // Many questions may share one passage, while an instruction is short or far commoner.
  if (are_rows) leaks->add_lines(held_out, /*least=*/200, /*most_copies=*/50);
  if (!are_rows) leaks->add_lines(corpus.test, /*least=*/10, /*most_copies=*/INT64_MAX);
  const std::vector<bool> suspects = find_suspects(corpus, *leaks, settings.threads);
  settle_refrains(corpus, *leaks);
  const auto without_leaks = [=](const std::string& text) {
    const std::string left = leaks->without_leaks(text);
    return are_rows && left != text ? "" : left;
  };

  size_t counted = 0;
  int64_t bytes = 0;
  corpus.for_each_training_part("Comparing", [&](const Part& part) {
    bytes += std::ssize(part.text);
    if (suspects[counted++]) count_leak(part.text, without_leaks(part.text), report);
  });
  if (report.overlap_bytes > 0) corpus.usable_bytes = bytes - report.overlap_bytes;

  const ForEachPart with_leaks = corpus.for_each_training_part;
  corpus.for_each_training_part = [=](std::string_view stage, const VisitPart& visit) {
    WithoutEmptyParts hand_on(visit);
    size_t number = 0;
    with_leaks(stage, [&](Part part) {
      if (suspects[number++]) part.text = without_leaks(part.text);
      hand_on(std::move(part));
    });
  };
}

}  // namespace intibah
