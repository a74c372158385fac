#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

// Every kernel works on raw floats and on the calling thread. Callers give each thread a fixed
// share of the work, so a result repeats exactly.
namespace intibah::kernels {

// Floats that are read: element (i, j) is data[i * row_step + j * column_step].
struct Input {
  const float* data;
  int64_t row_step;
  int64_t column_step = 1;  // Only matrix products accept another value, and then row_step is 1.

  const float* row(int64_t i) const { return data + i * row_step; }
  Input from(int64_t i, int64_t j = 0) const {
    return {row(i) + j * column_step, row_step, column_step};
  }
  Input transposed() const { return {data, column_step, row_step}; }
};

// Floats that are written, in contiguous rows. They overlap no input unless a kernel says so.
struct Output {
  float* data;
  int64_t row_step;

  float* row(int64_t i) const { return data + i * row_step; }
  Output from(int64_t i, int64_t j = 0) const { return {row(i) + j, row_step}; }
  operator Input() const { return {data, row_step}; }
};

// Working memory, aligned to a cache line. As a thread_local it is allocated once, not per call.
class Workspace {
 public:
  // Earlier results of this call become invalid.
  Output matrix(int64_t rows, int64_t columns) {
    const size_t size = rows * columns + 16;
    if (floats_.size() < size) floats_ = std::vector<float>(size);
    void* start = floats_.data();
    size_t space = size * sizeof(float);
    return {static_cast<float*>(std::align(64, 1, start, space)), columns};
  }

 private:
  std::vector<float> floats_;
};

}  // namespace intibah::kernels
