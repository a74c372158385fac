#include "data/prepare.h"

#include "base/hash.h"
#include "base/terminal.h"
#include "base/utf8.h"
#include "data/corpus.h"
#include "data/parallel_queue.h"

namespace intibah {
namespace {

// Learns from training text only, and from a seeded sample of its passages if there is much.
Tokenizer train_tokenizer(const Corpus& corpus, const PrepareSettings& settings) {
  const int64_t pieces =
      settings.vocab_size > 0 ? settings.vocab_size : planned_vocab_size(corpus.bytes);
  const double sample_bytes = pieces > 65536 ? 64e6 : 32e6;
  Strings sample(1);
  uint64_t index = 0;
  corpus.for_each_training_part("Learning pieces", [&](const Part& part) {
    for (std::string_view rest = part.text; !rest.empty();) {
      const std::string_view passage = first_passage(rest, 4096);
      rest.remove_prefix(passage.size());
      if (to_unit_interval(mix(settings.seed, index++)) < sample_bytes / corpus.bytes)
        sample[0].append(passage) += '\n';
    }
  });
  Tokenizer tokenizer = Tokenizer::train(sample, pieces, settings.normalizer());
  if (settings.vocab_size > 0 && tokenizer.vocab_size() > settings.vocab_size) {
    throw UsageError(
        "a vocabulary of {} cannot hold the 256 bytes and this text's alphabet. Use --vocab-size "
        "{} or more.",
        settings.vocab_size, tokenizer.vocab_size());
  }
  return tokenizer;
}

// Returns the number of words.
int64_t encode(const Corpus& corpus, const Tokenizer& tokenizer, int64_t threads,
               TokenWriter& train, TokenWriter& val) {
  constexpr size_t kRememberedWords = 2'000'000;  // By all threads together.
  std::vector<std::shared_ptr<WordCache>> caches;
  while (std::ssize(caches) < threads)
    caches.push_back(make_word_cache(kRememberedWords / threads));
  struct Item {
    Part part;
    bool opens_line;
    TokenWriter* writer;
    TokenIds ids;
    int64_t words = 0;
  };
  const auto encode_item = [&](Item& item, int64_t thread) {
    item.ids = tokenizer.encode(item.part.text, caches[thread], item.opens_line);
    if (item.part.opens_document) item.ids.insert(item.ids.begin(), kStartToken);
    for_each_word(item.part.text, SIZE_MAX, [&](std::string_view word) {
      item.words += word == " " || word == "\n" || word == "\t" ? 0 : 1;
    });
  };
  int64_t words = 0;
  ParallelQueue<Item> queue(threads, encode_item, [&](const Item& item) {
    words += item.words;
    item.writer->append(item.ids, std::ssize(item.part.text));
  });
  bool line_ended = true;
  const auto add = [&](TokenWriter* writer, const Part& part) {
    queue.add({part, part.opens_document || line_ended, writer}, part.text.size());
    line_ended = part.text.ends_with('\n');
  };
  corpus.for_each_training_part("Encoding", std::bind_front(add, &train));
  for (const Part& part : corpus.validation) add(&val, part);
  queue.flush();
  return words;
}

}  // namespace

int64_t planned_vocab_size(int64_t text_bytes) {
  constexpr int64_t kBytesPerPiece = 180;  // With more pieces than this, little text scored worse.
  // The largest vocabulary doubles the model's size and the time to score, so it waits for a text
  // that gives each piece about a hundred tokens.
  if (text_bytes >= 128'000'000) return 131072;
  return std::min<int64_t>(std::bit_floor<uint64_t>(text_bytes / kBytesPerPiece), 65536);
}

PrepareReport prepare(const PrepareSettings& settings, const fs::path& folder,
                      const OnProgress& progress) {
  const Stopwatch whole;
  const DataFolder data{folder};
  create_folder(folder);
  data.check_replaceable();
  AtomicFile report_file(data.report());  // Until it is committed, it marks the data as unfinished.
  PrepareReport report;
  const Corpus corpus = build_corpus(settings, folder, report, progress);
  check_size(corpus, report);

  const Stopwatch learning;
  const Tokenizer tokenizer =
      settings.tokenizer ? *settings.tokenizer : train_tokenizer(corpus, settings);
  report.tokenizer_seconds = learning.seconds();

  TokenWriter train(data.train(), tokenizer.vocab_size(), tokenizer.fingerprint());
  TokenWriter val(data.val(), tokenizer.vocab_size(), tokenizer.fingerprint());
  report.words = encode(corpus, tokenizer, settings.threads, train, val);
  report.vocab_size = tokenizer.vocab_size();
  report.train_tokens = train.header().count;
  report.train_bytes = train.header().text_bytes;
  report.val_tokens = val.header().count;
  report.val_bytes = val.header().text_bytes;

  fs::remove(data.report());  // An earlier result is untouched until here.
  train.commit();
  val.commit();
  tokenizer.save(data.tokenizer());
  report.seconds = whole.seconds();
  report_file.append(report.json());
  report_file.commit();
  return report;
}

Strings preview(const PrepareSettings& settings, size_t count, const OnProgress& progress) {
  PrepareReport report;
  const Corpus corpus = build_corpus(settings, fs::temp_directory_path(), report, progress);
  Strings documents;
  size_t seen = 0;
  corpus.for_each_training_part("Previewing", [&](const Part& part) {
    if (part.opens_document && ++seen <= count) documents.emplace_back();
    if (seen <= count) documents.back() += part.text;
  });
  if (settings.val_paths.empty() && seen < count && !corpus.validation.empty())
    note("That is all but the text that is held out for validation.");
  return documents;
}

}  // namespace intibah
