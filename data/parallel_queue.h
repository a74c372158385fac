#pragma once

#include <algorithm>
#include <atomic>
#include <functional>
#include <future>
#include <vector>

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

}  // namespace intibah
