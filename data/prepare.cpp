#include "data/prepare.h"

#include "base/error.h"
#include "base/hash.h"
#include "base/stopwatch.h"
#include "base/terminal.h"
#include "data/batches.h"
#include "data/cleaner.h"
#include "data/overlap.h"
#include "data/split.h"
#include "data/spool.h"
#include "tokenizer/words.h"

namespace intibah {
namespace {

using VisitSide = std::function<void(Part, bool validation)>;

constexpr double kTokenizerSampleBytes = 32e6;
constexpr size_t kRememberedWords = 2'000'000;  // By all threads together.

// Passes on a stage's progress once for each hundredth.
auto stage(std::string_view name, const std::function<void(std::string_view, double)>& progress) {
  return [name, &progress, shown = -1](double share) mutable {
    const auto hundredths = static_cast<int>(100 * share);
    if (std::exchange(shown, hundredths) != hundredths) progress(name, share);
  };
}

// The cleaned text, on its way to the token files.
struct Corpus {
  Spool train;
  Spool val;  // Empty unless the user gave validation text.

  void replay(const VisitSide& visit, const std::function<void(double)>& progress) {
    Splitter splitter(train.text_bytes());
    train.replay([&](Part part, double share) {
      val.text_bytes() > 0 ? visit(std::move(part), false) : splitter.split(part, visit);
      progress(share);
    });
    val.replay([&](Part part, double /*share*/) { visit(std::move(part), true); });
  }
};

void check_settings(const PrepareSettings& settings) {
  if (settings.threads < 1) {
    throw UsageError("cannot work on {} threads. Use --threads 1 or more.", settings.threads);
  }
  if (settings.tokenizer && settings.strip_diacritics &&
      !settings.tokenizer->normalizer().strip_diacritics) {
    throw UsageError(
        "the given tokenizer keeps diacritics, and a model's normaliser cannot change. "
        "Leave out --strip-diacritics, or train a new tokenizer.");
  }
  if (std::ranges::count(settings.paths, "-") + std::ranges::count(settings.val_paths, "-") > 1) {
    throw UsageError("standard input can be read only once. Give - once, and files for the rest.");
  }
}

// Learns from training text only, and from a seeded sample of its passages if there is much.
Tokenizer train_tokenizer(const PrepareSettings& settings, Corpus& corpus) {
  const int64_t text_bytes = corpus.train.text_bytes();
  const double probability = kTokenizerSampleBytes / static_cast<double>(text_bytes);
  std::vector<std::string> sample(1);
  uint64_t index = 0;
  const auto draw = [&](const Part& part, bool validation) {
    for (std::string_view rest = part.text; !validation && !rest.empty();) {
      const std::string_view passage = first_passage(rest, 4096);
      rest.remove_prefix(passage.size());
      if (to_unit_interval(mix(settings.seed, index++)) < probability) {
        sample[0].append(passage) += '\n';
      }
    }
  };
  corpus.replay(draw, [](double /*share*/) {});
  const auto [vocab_size, learner] = settings.plan_tokenizer(text_bytes);
  return Tokenizer::train(sample, vocab_size, {settings.strip_diacritics}, learner);
}

// Leaves out the training text that repeats a passage of the validation text. Counts that, and the
// words, in `report`.
void encode(Corpus& corpus, const Tokenizer& tokenizer, const PrepareSettings& settings,
            TokenWriter& train, TokenWriter& val, PrepareReport& report,
            const std::function<void(double)>& progress) {
  Overlap overlap;
  const bool separates = settings.reading.version > 1 && !settings.keep_duplicates;
  const auto remember = [&](const Part& part, bool validation) {
    if (validation) overlap.add_validation(part.text);
  };
  if (separates) corpus.replay(remember, [](double /*share*/) {});

  const int64_t threads = settings.threads;
  struct Item {
    Part part;
    TokenWriter* writer;
    TokenIds ids;
    int64_t words = 0, overlap_lines = 0, overlap_bytes = 0;
  };
  std::vector<CorpusEncoder> encoders;
  encoders.reserve(threads);
  while (std::ssize(encoders) < threads) {
    encoders.emplace_back(tokenizer, kRememberedWords / threads);
  }
  const auto encode_item = [&](Item& item, int64_t thread) {
    const int64_t bytes = std::ssize(item.part.text);
    if (separates && item.writer == &train)
      item.overlap_lines = overlap.remove_from(item.part.text);
    item.overlap_bytes = bytes - std::ssize(item.part.text);
    item.ids = encoders[thread].encode(item.part.text);
    for_each_word(item.part.text, SIZE_MAX, [&](std::string_view word) {
      item.words += word == " " || word == "\n" || word == "\t" ? 0 : 1;
    });
  };
  bool opening = false;  // Outlives a document's first part, which may be left out.
  Batches<Item> batches(threads, encode_item, [&](Item& item) {
    report.words += item.words;
    report.overlap.lines += item.overlap_lines;
    report.overlap_bytes += item.overlap_bytes;
    opening |= item.part.opens_document;
    if (item.ids.empty()) return;
    if (std::exchange(opening, false)) item.ids.insert(item.ids.begin(), kStartToken);
    item.writer->append(item.ids, std::ssize(item.part.text));
  });
  const auto add = [&](Part part, bool validation) {
    const size_t bytes = part.text.size();
    batches.add({std::move(part), validation ? &val : &train}, bytes);
  };
  corpus.replay(add, progress);
  batches.flush();
}

void check_training_size(int64_t bytes, const PrepareSettings& settings,
                         const PrepareReport& report) {
  if (bytes >= kLeastTextBytes) return;
  throw UserError(
      "only {} bytes of training text are left after cleaning, and at least {} are needed. {}",
      bytes, kLeastTextBytes,
      report.overlap.documents + report.overlap.lines == 0 ? "Add more text."
      : settings.val_paths.empty() ? "It repeats itself: add other text, or pass --keep-duplicates."
                                   : "Give --val other text than the training text.");
}

}  // namespace

PrepareReport prepare(const PrepareSettings& settings, const fs::path& folder,
                      const std::function<void(std::string_view, double)>& progress) {
  const Stopwatch whole;
  const DataFolder data{folder};
  create_folder(folder);
  check_settings(settings);
  data.check_replaceable();
  PrepareReport report;

  Corpus corpus{Spool(data.train_spool()), Spool(data.val_spool())};
  clean_text(settings, corpus.train, corpus.val, report, stage("Reading", progress));
  check_training_size(corpus.train.text_bytes(), settings, report);
  progress("Reading", 1);

  const Tokenizer tokenizer = [&] {
    if (settings.tokenizer) return *settings.tokenizer;
    const Stopwatch learning;
    progress("Learning pieces", 0);
    Tokenizer trained = train_tokenizer(settings, corpus);
    progress("Learning pieces", 1);
    report.tokenizer_seconds = learning.seconds();
    return trained;
  }();

  TokenWriter train(data.train(), tokenizer.vocab_size(), tokenizer.fingerprint());
  TokenWriter val(data.val(), tokenizer.vocab_size(), tokenizer.fingerprint());
  encode(corpus, tokenizer, settings, train, val, report, stage("Encoding", progress));
  progress("Encoding", 1);
  check_training_size(corpus.train.text_bytes() - report.overlap_bytes, settings, report);
  if (train.header().count == 0) check_training_size(0, settings, report);
  // Two texts may share a quotation, which is no cause for a warning.
  if (!settings.val_paths.empty() && report.overlap_bytes > val.header().text_bytes / 20) {
    warn("the training text overlaps --val in passages of {} bytes. They are left out of training.",
         report.overlap_bytes);
  }
  report.vocab_size = tokenizer.vocab_size();
  report.train_tokens = train.header().count;
  report.train_bytes = train.header().text_bytes;
  report.val_tokens = val.header().count;
  report.val_bytes = val.header().text_bytes;

  // An earlier result is untouched until here, and from here is no longer vouched for.
  fs::remove(data.report());
  train.commit();
  val.commit();
  tokenizer.save(data.tokenizer());
  report.seconds = whole.seconds();
  write_file(data.report(), report.json() + '\n');
  return report;
}

}  // namespace intibah
