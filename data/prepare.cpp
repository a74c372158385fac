#include "data/prepare.h"

#include "base/error.h"
#include "base/hash.h"
#include "base/stopwatch.h"
#include "data/batches.h"
#include "data/cleaner.h"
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

// Returns the number of words.
int64_t encode(Corpus& corpus, const Tokenizer& tokenizer, int64_t threads, TokenWriter& train,
               TokenWriter& val, const std::function<void(double)>& progress) {
  struct Item {
    Part part;
    TokenWriter* writer;
    TokenIds ids;
    int64_t words = 0;
  };
  std::vector<CorpusEncoder> encoders;
  encoders.reserve(threads);
  while (std::ssize(encoders) < threads) {
    encoders.emplace_back(tokenizer, kRememberedWords / threads);
  }
  const auto encode_item = [&](Item& item, int64_t thread) {
    item.ids = encoders[thread].encode(item.part.text);
    if (item.part.opens_document) item.ids.insert(item.ids.begin(), kStartToken);
    for_each_word(item.part.text, SIZE_MAX, [&](std::string_view word) {
      item.words += word == " " || word == "\n" || word == "\t" ? 0 : 1;
    });
  };
  int64_t words = 0;
  Batches<Item> batches(threads, encode_item, [&](Item& item) {
    item.writer->append(item.ids, std::ssize(item.part.text));
    words += item.words;
  });
  const auto add = [&](Part part, bool validation) {
    const size_t bytes = part.text.size();
    batches.add({std::move(part), validation ? &val : &train}, bytes);
  };
  corpus.replay(add, progress);
  batches.flush();
  return words;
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
  const NormalizerSettings normalizer = settings.tokenizer
                                            ? settings.tokenizer->normalizer()
                                            : NormalizerSettings{settings.strip_diacritics};
  clean_text(settings, normalizer, corpus.train, corpus.val, report, stage("Reading", progress));
  if (corpus.train.text_bytes() < kLeastTextBytes) {
    throw UserError(
        "only {} bytes of training text are left after cleaning, and at least {} are needed. {}",
        corpus.train.text_bytes(), kLeastTextBytes,
        report.overlap.documents > 0 ? "Give --val other text than the training text."
                                     : "Add more text.");
  }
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
  report.words =
      encode(corpus, tokenizer, settings.threads, train, val, stage("Encoding", progress));
  progress("Encoding", 1);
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
