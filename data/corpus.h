#pragma once

#include <atomic>
#include <fstream>
#include <future>

#include "data/repeats.h"

namespace intibah {

// Works on a stream of items in parallel, a bounded batch at a time, and then consumes each in its
// original order on the calling thread. So the result doesn't depend on the number of threads.
template <typename Item>
class ParallelQueue {
 public:
  // `thread` is below `threads`, and no two calls with the same one overlap.
  ParallelQueue(int64_t threads, std::function<void(Item&, int64_t thread)> work,
                std::function<void(Item&)> consume)
      : threads_(threads), work_(std::move(work)), consume_(std::move(consume)) {}

  void add(Item item, size_t bytes) {
    items_.push_back(std::move(item));
    bytes_ += bytes + sizeof(Item);
    if (bytes_ >= kBatchBytes) flush();
  }

  // Call this after the last add().
  void flush() {
    std::atomic<size_t> next = 0;
    const auto work_through = [&](int64_t thread) {
      for (size_t index = next++; index < items_.size(); index = next++) {
        work_(items_[index], thread);
      }
    };
    std::vector<std::future<void>> workers;
    for (int64_t thread = 0; thread < std::min<int64_t>(threads_, items_.size()); ++thread) {
      workers.push_back(std::async(std::launch::async, work_through, thread));
    }
    for (auto& worker : workers) worker.get();
    for (Item& item : items_) consume_(item);
    items_.clear();
    bytes_ = 0;
  }

 private:
  static constexpr size_t kBatchBytes = 16 << 20;

  int64_t threads_;
  std::function<void(Item&, int64_t)> work_;
  std::function<void(Item&)> consume_;
  std::vector<Item> items_;
  size_t bytes_ = 0;
};

// A passage of the text that is held out for validation.
struct HeldOut {
  int64_t part;  // Its part's number, and its start there.
  size_t begin;
  std::string text;
};

// Is called with each part of a text, in order.
using VisitPart = std::function<void(Part)>;

// Chooses about 4% of a text, and at most about 1 MB, in the text's order. Whether a passage is
// chosen depends on its content, not on its position. So what a model has learnt does not turn up
// in the validation text when the corpus grows.
std::vector<HeldOut> choose_validation(int64_t text_bytes,
                                       const std::function<void(const VisitPart&)>& for_each_part);

// The user's text, normalised, without repeats, and split into training and validation.
class Corpus {
 public:
  // Reads all the input, and counts what it finds in `report`. The text may not fit in memory, so
  // it waits in `folder`, in a file that has no name.
  Corpus(const PrepareSettings& settings, const fs::path& folder, PrepareReport& report,
         OnProgress progress);

  void check_size() const;                  // Throws UserError if too little is left to train on.
  int64_t bytes() const { return bytes_; }  // Before the split.
  const std::vector<Part>& validation() const { return validation_; }
  // `stage` names the work for the progress bar.
  void for_each_training_part(std::string_view stage, const VisitPart& visit);

 private:
  void read(const Strings& paths, bool is_validation);
  void find_leaks();
  void store(const Part& part);
  void for_each_stored_part(std::string_view stage, const VisitPart& visit);
  void for_each_part_not_held_out(std::string_view stage, const VisitPart& visit);

  const PrepareSettings& settings_;
  PrepareReport& report_;
  OnProgress progress_;
  std::fstream store_;
  int64_t bytes_ = 0, training_bytes_ = 0;
  Repeats repeats_;
  std::vector<Part> validation_;
  bool validation_is_given_ = false;  // By --val or by a data set, and not split off.
  std::vector<HeldOut> held_out_;
  LeakFinder leaks_{{}};
  std::vector<bool> suspects_;  // For each training part, whether it may hold a leak.
};

}  // namespace intibah
