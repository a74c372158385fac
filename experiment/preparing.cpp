#include "experiment/preparing.h"

#include "base/terminal.h"
#include "model/model.h"

namespace intibah {
namespace {

OnProgress stage_bar() {
  return [bar = ProgressBar()](std::string_view stage, double share) mutable {
    bar.show(share, stage);
  };
}

PrepareSettings text_settings(const Settings& settings) {
  PrepareSettings text = settings.text;
  const std::string& source = settings.tokenizer.empty() ? settings.init : settings.tokenizer;
  if (!source.empty()) text.tokenizer = load_tokenizer(source);
  // An existing tokenizer outranks a preset.
  if (text.tokenizer && settings.is_chosen("vocab-size"))
    check_vocab_size(settings, text.tokenizer->vocab_size());
  text.vocab_size = settings.is_given("vocab-size") ? settings.model.vocab_size : 0;
  text.seed = settings.step.seed;
  text.threads = settings.machine.threads > 0 ? settings.machine.threads : at::get_num_threads();
  return text;
}

}  // namespace

PrepareReport prepare_text(const Settings& settings, const fs::path& folder) {
  return prepare(text_settings(settings), folder, stage_bar());
}

Strings preview_text(const Settings& settings, size_t count) {
  return preview(text_settings(settings), count, stage_bar());
}

std::optional<DataFolder> prepared_input(const Settings& settings) {
  if (std::ranges::none_of(settings.text.paths, is_prepared)) return std::nullopt;
  if (settings.text.paths.size() == 1) return DataFolder{settings.text.paths[0]};
  throw UsageError(
      "prepared data cannot be mixed with other input. Prepare all the text together.");
}

void check_vocab_size(const Settings& settings, int64_t actual) {
  if (!settings.is_given("vocab-size") || settings.model.vocab_size == actual) return;
  throw UsageError("the tokenizer has {} pieces, which {} cannot change. Leave that out.", actual,
                   settings.as_given("vocab-size"));
}

}  // namespace intibah
