#pragma once

#include "cli/commands.h"
#include "experiment/run.h"
#include "inspect/page.h"

// For the commands that bring their own text, and end with a live page: demo and pronouns.
namespace intibah {

// Adds the flags for the run's folder and the machine, and parses the line.
void parse_run_flags(CommandLine& line, RunRequest& request);

// Writes a text into the run's folder, unless it is there already, and returns its path.
std::string keep_text(const RunRequest& request, const std::string& name, std::string_view text);
// The same for the generated sentences, which come first and mark the folder as the command's own.
std::string keep_sentences(const RunRequest& request, std::string_view text);

// A run that is there already goes on, or stays as it is if it has finished. Returns the exit
// status.
int train_or_resume(RunRequest request);

// Writes RUN/attention.html.
void write_live_page(const fs::path& run, const Model& model, const LiveOpening& opening);

}  // namespace intibah
