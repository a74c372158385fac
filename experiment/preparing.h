#pragma once

#include "experiment/settings.h"

// From a run's settings to its prepared data.
namespace intibah {

// What prepare() and preview() need to know.
PrepareSettings text_settings(const Settings& settings);
PrepareReport prepare_text(const Settings& settings, const fs::path& folder);

// The prepared data that the settings name, or nothing if they name text.
std::optional<DataFolder> prepared_input(const Settings& settings);

// Throws UsageError if the settings ask for another size than that of an existing tokenizer.
void check_vocab_size(const Settings& settings, int64_t actual);

}  // namespace intibah
