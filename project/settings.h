#pragma once

#include "data/prepare.h"
#include "model/fast/machine.h"
#include "project/setting.h"
#include "train/schedule.h"
#include "train/trainer.h"

namespace intibah {

// Everything that decides a run, with no value left open. RUN/config.toml is this, written out.
struct Settings {
  PrepareSettings text;
  std::string preset, tokenizer, init;
  ModelConfig model;  // Its vocabulary is the size asked for, which little text may not fill.
  StepSettings step;
  Schedule schedule;
  MachineSettings machine;
  Strings derived;  // The names of the settings that nobody chose, and that follow from others.
};

// What one source, such as the flags, a file or a preset, has to say. It mirrors Settings.
struct Choices {
  struct {
    std::optional<Strings> paths, val_paths;
    struct {
      std::optional<std::string> encoding, delimiter, separator;
      std::optional<Strings> fields, removals;
      std::optional<SplitOn> split_on;
      std::optional<Format> format;
    } reading;
    std::optional<bool> strip_diacritics, keep_duplicates;
  } text;
  std::optional<std::string> preset, tokenizer, init;
  struct {
    std::optional<int64_t> vocab_size, layers, width, heads, feed_forward, context, window;
    std::optional<Positions> positions;
    std::optional<AttentionKind> attention;
  } model;
  struct {
    std::optional<int64_t> batch_size, accumulate, seed;
    std::optional<double> dropout, clip;
    struct {
      std::optional<OptimizerKind> kind;
      std::optional<double> learning_rate, weight_decay;
    } optimizer;
    std::optional<Softmax> softmax;
    std::optional<Rows> rows;
  } step;
  struct {
    std::optional<int64_t> steps, eval_every, checkpoint_every, keep_checkpoints, snapshot_ratio;
    std::optional<double> minutes, max_epochs;
    std::vector<Resizing> resizings;  // No flag sets them. They go with the length.
  } schedule;
  struct {
    std::optional<int64_t> threads;
    std::optional<DeviceChoice> device;
    std::optional<Kernels> kernels;
    std::optional<Precision> precision;
  } machine;
  bool is_record = false;  // Whether a run wrote these, and not a person.
};

// Each setting is declared once, below. These functions call `visit(setting, value...)` with that
// setting's member of each `s`, which may be Settings or Choices, or the matching part of one.

// Those that pairs and prompts have too.
void for_each_file_setting(const auto& visit, auto&... s) {
  visit({"encoding", "Of files without a byte-order mark", 0, 0, "NAME"}, s.encoding...);
  visit({"format", "Of all files, whatever their names"}, s.format...);
  visit({"delimiter", "Between a table's cells [as its first row shows]", 0, 0, "C"},
        s.delimiter...);
}

inline Setting remove_setting() {
  return {"remove", "Delete its matches within each line. Repeatable", 0, 0, "REGEX"};
}

void for_each_reading_setting(const auto& visit, auto&... s) {
  for_each_file_setting(visit, s...);
  visit({"field", "A table's text: a name, a.b or a number. Repeatable [text]", 0, 0, "NAME"},
        s.fields...);
  visit({"split-on", "What ends a document in a text file"}, s.split_on...);
  visit({"separator", "Text that ends a document [<|endoftext|>]", 0, 0, "STRING"}, s.separator...);
  visit(remove_setting(), s.removals...);
}

// Those that `prepare` has too.
void for_each_text_setting(const auto& visit, auto&... s) {
  visit({"text", "Files, folders or - for standard input", 0, 0, "PATH"}, s.text.paths...);
  visit({"val", "Validation text. Repeatable [a part of the text]", 0, 0, "PATH"},
        s.text.val_paths...);
  for_each_reading_setting(visit, s.text.reading...);
  visit({"strip-diacritics", "Remove vowel marks, here and in prompts"},
        s.text.strip_diacritics...);
  visit({"keep-duplicates", "Keep repeated documents and lines"}, s.text.keep_duplicates...);
  visit({"preset", "A model size and its settings", 0, 0, "tiny|small|base"}, s.preset...);
  visit({"vocab-size", "Pieces in the tokenizer", 1, kLargestSize}, s.model.vocab_size...);
  visit({"tokenizer", "Use this tokenizer instead of learning one", 0, 0, "MODEL"}, s.tokenizer...);
  visit({"seed", "The source of all randomness", 0, INT64_MAX}, s.step.seed...);
}

void for_each_shape_setting(const auto& visit, auto&... s) {
  visit({"layers", "Blocks of attention and feed-forward", 1, 1024}, s.layers...);
  visit({"width", "Numbers for each token", 1, kLargestSize}, s.width...);
  visit({"heads", "In each layer; one for each 64 of --width", 1, kLargestSize}, s.heads...);
  visit({"feed-forward", "The hidden width, 8/3 of --width", 1, kLargestSize}, s.feed_forward...);
  visit({"context", "Tokens that the model reads at once", 1, kLargestSize}, s.context...);
  visit({"positions", "How tokens learn their place"}, s.positions...);
  visit({"attention", "The kind of attention"}, s.attention...);
  visit({"window", "Keys that a query sees in window attention", 1, kLargestSize}, s.window...);
}

void for_each_step_setting(const auto& visit, auto&... s) {
  visit({"batch-size", "Sequences in a batch", 1, 1 << 20}, s.batch_size...);
  visit({"accumulate", "Batches in a step", 1, 1 << 16}, s.accumulate...);
  visit({"optimizer", "For the blocks' matrices"}, s.optimizer.kind...);
  visit({"learning-rate", "Their peak rate", 0, 1e30}, s.optimizer.learning_rate...);
  visit({"weight-decay", "How fast matrices shrink", 0, 100}, s.optimizer.weight_decay...);
  visit({"dropout", "The share of attention weights dropped", 0, 0.99}, s.dropout...);
  visit({"clip", "The gradient's largest norm; 0 for no limit", 0, 1e30}, s.clip...);
  visit({"softmax", "Score all pieces or a sample; sampled above 4096 pieces"}, s.softmax...);
  visit({"rows", "Whether pieces share vectors; letters above 4096 pieces"}, s.rows...);
}

void for_each_schedule_setting(const auto& visit, auto&... s) {
  visit({"steps", "Train for this many steps", 0, 1e9}, s.steps...);
  visit({"minutes", "Or for about this long [5]", 0, 1e6}, s.minutes...);
  visit({"max-epochs", "With --minutes, the most passes over the text", 0, 1e6}, s.max_epochs...);
  visit({"eval-every", "Steps between validations [a tenth of the run]", 0, 1e9}, s.eval_every...);
  visit({"checkpoint-every", "Steps between checkpoints [the same, at most 1000]", 0, 1e9},
        s.checkpoint_every...);
  visit({"keep-checkpoints", "How many recent ones stay, beside the best", 1, 1e9},
        s.keep_checkpoints...);
  visit({"snapshot-ratio", "Keep the model at steps N, N², N³...; 0 or 1 keeps none", 0, 1e9},
        s.snapshot_ratio...);
}

inline Setting threads_setting() { return {"threads", "CPU threads [one a core]", 0, 1024}; }

void for_each_machine_setting(const auto& visit, auto&... s) {
  visit(threads_setting(), s.threads...);
  visit({"device", "Where to compute"}, s.device...);
  visit({"kernels", "The fast code or the plain formulas"}, s.kernels...);
}

void for_each_setting(const auto& visit, auto&... s) {
  for_each_text_setting(visit, s...);
  visit({"init", "Go on from this model, with its tokenizer", 0, 0, "MODEL"}, s.init...);
  for_each_shape_setting(visit, s.model...);
  for_each_step_setting(visit, s.step...);
  for_each_schedule_setting(visit, s.schedule...);
  for_each_machine_setting(visit, s.machine...);
  visit({"precision", "Of products; bfloat16 on hardware that is faster in it"},
        s.machine.precision...);
}

// `upper` over `lower`. Either of `steps` and `minutes` replaces both, and the resizings.
Choices overlay(Choices lower, const Choices& upper);

// `settings` with the values that `choices` has, and nothing derived again.
Settings with_choices(Settings settings, const Choices& choices);

// Fills what `choices` leaves open with the defaults, and with the values that follow from others.
Settings complete(const Choices& choices);

// The settings of a new run. From weakest to strongest: the defaults, `plan`, the preset, the shape
// of the model that `init` names, and `chosen`. Throws UsageError if they cannot work together.
Settings resolve(const Choices& chosen, const Choices& plan = {});

// Why one of `chosen` has no effect on the run that `settings` describes, or nothing if all have.
std::string find_ignored(const Choices& chosen, const Settings& settings);

// The names of the settings in which two runs differ.
Strings differences(const Settings& first, const Settings& second);

// Whether a setting can change in the middle of a run, because the weights do not depend on it.
bool is_incidental(const std::string& name);

}  // namespace intibah
