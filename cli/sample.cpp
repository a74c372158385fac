#include <absl/strings/str_join.h>
#include <unistd.h>

#include <set>

#include "base/json.h"
#include "cli/commands.h"
#include "experiment/learnt.h"

namespace intibah {
namespace {

struct SamplePrinter {
  const Model& model;
  Strings stops;
  std::optional<CopyFinder> copies;
  bool json;

  void operator()(const std::string& prompt, const SamplingSettings& settings) const {
    const Prompt encoded = model.prompt(prompt);
    const auto write = [&](std::string_view text) {
      if (!json) print(text);
    };
    write(model.as_read(prompt));
    const Stopwatch watch;
    const Sample sample = draw_sample(model, encoded, settings, stops, write);
    write("\n");
    nlohmann::ordered_json fields = {{"text", sample.text},
                                     {"ids", sample.ids},
                                     {"tokens_per_second", sample.ids.size() / watch.seconds()},
                                     {"prompt", prompt},
                                     {"seed", settings.seed},
                                     {"finish", name_of(sample.finish)}};
    if (copies) {
      const Strings run = copies->longest_run(sample.text);
      fields["copied_words"] = run.size();
      fields["copied_text"] = absl::StrJoin(run, " ");
      write(
          std::format("Most words copied in a row, {}: {}\n", run.size(), absl::StrJoin(run, " ")));
    }
    if (json) print(json_line(fields));
  }
};

}  // namespace

std::vector<Setting> sampling_settings(SamplingSettings& s) {
  return {{"temperature", "0 always takes the likeliest token", s.temperature, 0, 100},
          {"top-k", "Keep only this many of the likeliest tokens", s.top_k, 0, INT32_MAX},
          {"top-p", "Keep the fewest tokens that hold this probability", s.top_p, 0, 1},
          {"min-p", "Drop tokens below this share of the likeliest", s.min_p, 0, 1},
          {"repeat-penalty", "Above 1, weakens recent tokens [1.2; 1 at temperature 0]",
           s.repeat_penalty, 0.01, 100},
          {"seed", "The same seed gives the same text", s.seed, 0, INT64_MAX},
          {"ignore-end", "Go on when the model ends its document", s.ignore_end}};
}

int sample_command(CommandLine& line) {
  std::string path;
  Strings prompts, prompt_files, stops, ablated;
  ReadSettings reading;
  SamplingSettings settings;
  MachineSettings machine;
  int64_t samples = 1;
  bool interactive = false, copied = false, json = false;
  line.add_model(path);
  line.add({"prompt", "The text to continue. Repeatable", prompts, "STRING"});
  line.add({"prompts", "A prompt a line, or a row of a table", prompt_files, "FILE"});
  line.add({"field", "That table's column [prompt, or else text]", reading.fields, "NAME"},
           Use::once);
  line.add_all(reading_settings(reading), {"encoding", "format", "delimiter"});
  line.add({"max-tokens", "The longest sample [it ends with a sentence after 150]",
            settings.max_tokens, 0, INT32_MAX});
  line.add({"stop", "End a sample before this text. Repeatable", stops, "STRING"});
  line.add({"samples", "How many for each prompt, on consecutive seeds", samples, 1, INT32_MAX});
  line.add({"interactive", "Continue each line of standard input", interactive});
  line.add({"copied", "Find the longest run of words from the training text", copied});
  line.add_ablate(ablated);
  line.add_json(json);
  line.add_all(sampling_settings(settings));
  line.add_machine(machine);
  line.parse();
  for (const char* name : {"field", "encoding", "format", "delimiter"}) {
    if (prompt_files.empty() && line.has(name))
      throw UsageError("--{} has no effect without --prompts. Leave it out.", name);
  }
  if (!line.has("max-tokens")) settings.enough_tokens = 150;
  for (const std::string& file : prompt_files)
    std::ranges::copy(read_prompts(file, reading), std::back_inserter(prompts));

  const Model model = Model::load(path, machine, ablated);
  SamplePrinter print_sample{.model = model, .json = json};
  for (const std::string& stop : stops) {
    print_sample.stops.push_back(model.as_read(stop));
    if (print_sample.stops.back().empty())
      throw UsageError("--stop is empty, or holds only what normalisation removes.");
  }
  if (copied) print_sample.copies.emplace(path);

  std::set<std::string> noted;
  const auto note_once = [&](const std::string& note) {
    if (noted.insert(note).second) note_line(note);
  };
  const auto note_escape = [&](const std::string& typed) {
    if (typed.find("\\n") == typed.npos) return;
    note_once(
        "\\n is read as a backslash and an n. For a line break, write $'\\n' in bash or zsh, or "
        "give --prompts a .jsonl file.");
  };
  std::ranges::for_each(stops, note_escape);

  bool first = true;
  const auto continue_text = [&](const std::string& prompt) {
    note_escape(prompt);
    if (const auto caution = model.note_on_diacritics(prompt)) note_once(*caution);
    const int64_t length = std::ssize(model.encode(prompt)), context = model.gpt->config().context;
    if (length > context)
      warn("the prompt has {} tokens, and the model reads only the last {}.", length, context);
    for (int64_t n = 0; n < samples; ++n) {
      if (!first && !json) print("---\n");
      first = false;
      print_sample(prompt, settings);
      settings.seed = settings.seed + uint64_t{1};  // Unsigned, so the largest seed wraps round.
    }
  };
  if (prompts.empty() && !interactive) prompts.emplace_back();
  for (const std::string& prompt : prompts) continue_text(prompt);
  for (std::string prompt; interactive;) {
    if (isatty(STDIN_FILENO) != 0) std::cerr << "> ";
    if (!std::getline(std::cin, prompt)) break;
    if (prompt.ends_with('\r')) prompt.pop_back();
    first = true;
    continue_text(prompt);
  }
  return 0;
}

}  // namespace intibah
