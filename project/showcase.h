#pragma once

#include "inspect/page.h"
#include "project/run.h"

// What `demo` and `pronouns` share: they bring their own text, and end with a page.
namespace intibah {

// The text becomes RUN/name.txt. A run that is there already goes on, or stays as it is if it has
// finished. Returns the exit status.
int train_on_own_text(RunRequest request, const std::string& name, std::string_view text);

// RUN/attention.html, a live page that opens on `text`.
void write_inspector(const fs::path& run, const Model& model, std::string_view text,
                     const MapsView& view);

}  // namespace intibah
