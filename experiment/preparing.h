#pragma once

#include "experiment/settings.h"

// From a run's settings to its prepared data.
namespace intibah {

// prepare() and preview(), with a progress bar.
PrepareReport prepare_text(const Settings& settings, const fs::path& folder);
Strings preview_text(const Settings& settings, size_t count);

// The prepared data that the settings name, or nothing if they name text.
std::optional<DataFolder> prepared_input(const Settings& settings);

// Throws UsageError if the settings ask for another size than that of an existing tokenizer.
void check_vocab_size(const Settings& settings, int64_t actual);

}  // namespace intibah
