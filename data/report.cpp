// What prepare() did, for people and as JSON.
#include "base/json.h"
#include "data/prepare.h"

namespace intibah {
namespace {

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
