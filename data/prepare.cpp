#include "data/prepare.h"

#include "base/hash.h"
#include "base/json.h"
#include "base/terminal.h"
#include "data/corpus.h"

namespace intibah {
namespace {

// Learns from training text only, and from a seeded sample of its passages if there is much.
Tokenizer train_tokenizer(Corpus& corpus, const PrepareSettings& settings) {
  constexpr double kSampleBytes = 32e6;
  Strings sample(1);
  uint64_t index = 0;
  corpus.for_each_training_part("Learning pieces", [&](const Part& part) {
    for (std::string_view rest = part.text; !rest.empty();) {
      const std::string_view passage = first_passage(rest, 4096);
      rest.remove_prefix(passage.size());
      if (to_unit_interval(mix(settings.seed, index++)) < kSampleBytes / corpus.bytes())
        sample[0].append(passage) += '\n';
    }
  });
  const int64_t pieces =
      settings.vocab_size > 0 ? settings.vocab_size : planned_vocab_size(corpus.bytes());
  return Tokenizer::train(sample, pieces, settings.normalizer());
}

// Returns the number of words.
int64_t encode(Corpus& corpus, const Tokenizer& tokenizer, int64_t threads, TokenWriter& train,
               TokenWriter& val) {
  constexpr size_t kRememberedWords = 2'000'000;  // By all threads together.
  std::vector<CorpusEncoder> encoders;
  while (std::ssize(encoders) < threads)
    encoders.emplace_back(tokenizer, kRememberedWords / threads);
  struct Item {
    Part part;
    TokenWriter* writer;
    TokenIds ids;
    int64_t words = 0;
  };
  const auto encode_item = [&](Item& item, int64_t thread) {
    item.ids = encoders[thread].encode(item.part.text);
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
  corpus.for_each_training_part(
      "Encoding", [&](const Part& part) { queue.add({part, &train}, part.text.size()); });
  for (const Part& part : corpus.validation()) queue.add({part, &val}, part.text.size());
  queue.flush();
  return words;
}

double ratio(int64_t part, int64_t whole) {
  return whole == 0 ? 0 : static_cast<double>(part) / static_cast<double>(whole);
}

// 1,234,567
std::string grouped(int64_t number) {
  if (number < 1000) return std::to_string(number);
  return std::format("{},{:03}", grouped(number / 1000), number % 1000);
}

std::string counted(int64_t number, std::string_view noun) {
  return std::format("{} {}{}", grouped(number), noun, number == 1 ? "" : "s");
}

}  // namespace

int64_t planned_vocab_size(int64_t text_bytes) {
  constexpr int64_t kBytesPerPiece = 180;  // With more pieces than this, little text scored worse.
  return std::clamp<int64_t>(std::bit_floor<uint64_t>(text_bytes / kBytesPerPiece), 2048, 32768);
}

PrepareReport prepare(const PrepareSettings& settings, const fs::path& folder,
                      const OnProgress& progress) {
  const Stopwatch whole;
  const DataFolder data{folder};
  create_folder(folder);
  data.check_replaceable();
  AtomicFile report_file(data.report());  // Until it is committed, it marks the data as unfinished.
  PrepareReport report;
  Corpus corpus(settings, folder, report, progress);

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
  Corpus corpus(settings, fs::temp_directory_path(), report, progress);
  Strings documents;
  size_t seen = 0;
  corpus.for_each_training_part("Previewing", [&](const Part& part) {
    if (part.opens_document && ++seen <= count) documents.emplace_back();
    if (seen <= count) documents.back() += part.text;
  });
  return documents;
}

double PrepareReport::arabic_share() const { return ratio(arabic_letters, letters); }

double PrepareReport::bytes_per_token() const {
  return ratio(train_bytes + val_bytes, train_tokens + val_tokens);
}

double PrepareReport::tokens_per_word() const { return ratio(train_tokens + val_tokens, words); }

std::string PrepareReport::text() const {
  std::string text;
  const auto row = [&](std::string_view label, std::initializer_list<std::string> items) {
    text += std::format("{:<12}", label);
    for (const std::string& item : items) text += (&item == items.begin() ? "" : ", ") + item;
    text += '\n';
  };
  const auto repeat_row = [&](std::string_view label, RepeatCounts counts) {
    row(label, {counted(counts.documents, "document"),
                counted(counts.lines, "long line") + (repeats_kept ? " (kept)" : " (dropped)")});
  };
  row("Read", {counted(read.files, "file"), counted(documents_read, "document"),
               std::format("{:.1f}% of letters Arabic", 100 * arabic_share())});
  row("Skipped", {counted(read.skipped_files, "file"), counted(read.empty_rows, "empty row")});
  repeat_row("Repeated", repeats);
  if (overlap.documents + overlap.lines > 0) repeat_row("Overlap", overlap);
  row("Normalised",
      {counted(normalized.presentation_forms, "presentation form"),
       counted(normalized.controls, "control"), counted(normalized.tatweels, "tatweel"),
       counted(normalized.diacritics, "diacritic")});
  row("Tokenizer",
      {counted(vocab_size, "piece"), std::format("{:.2f} tokens a word, {:.2f} bytes a token",
                                                 tokens_per_word(), bytes_per_token())});
  row("Training", {counted(train_tokens, "token"), counted(train_bytes, "byte")});
  row("Validation", {counted(val_tokens, "token"), counted(val_bytes, "byte")});
  return text;
}

std::string PrepareReport::json() const {
  const nlohmann::ordered_json fields{
      {"format_version", kFormatVersion},
      {"documents", documents},
      {"train_tokens", train_tokens},
      {"val_tokens", val_tokens},
      {"vocab_size", vocab_size},
      {"bytes_per_token", bytes_per_token()},
      {"tokens_per_word", tokens_per_word()},
      {"train_bytes", train_bytes},
      {"val_bytes", val_bytes},
      {"arabic_share", arabic_share()},
      {"files", read.files},
      {"documents_read", documents_read},
      {"skipped_files", read.skipped_files},
      {"empty_rows", read.empty_rows},
      {"replaced_characters", read.replaced},
      {"repeated_documents", repeats.documents},
      {"repeated_lines", repeats.lines},
      {"overlap_documents", overlap.documents},
      {"overlap_lines", overlap.lines},
      {"overlap_passage_bytes", overlap_bytes},
      {"repeats_kept", repeats_kept},
      {"presentation_forms", normalized.presentation_forms},
      {"controls", normalized.controls},
      {"tatweels", normalized.tatweels},
      {"diacritics", normalized.diacritics},
      {"reversed_files", reversed_files},
      {"seconds", seconds},
      {"tokenizer_seconds", tokenizer_seconds},
  };
  return json_line(fields);
}

}  // namespace intibah
