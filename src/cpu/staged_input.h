// Gives a chain of element-wise functions its inputs in dense blocks.
#ifndef TNR_CPU_STAGED_INPUT_H
#define TNR_CPU_STAGED_INPUT_H

#include <array>
#include <cstdint>

#include "cpu/context.h"

namespace tnr::cpu {

class StagedInput {
 public:
  // The buffer has room for the longest block.
  void open(const tnr_view& view, char* buffer);

  // The elements from `first` on, in order: where they lie if they are dense, else in the buffer.
  char* block(int64_t first, int64_t count) {
    return period_ == 0 ? data_ + first * size_ : staged(first % period_, count);
  }

 private:
  struct Axis {
    int64_t extent;
    int64_t step;  // in bytes
  };

  char* staged(int64_t first, int64_t count);

  std::array<Axis, TNR_MAX_RANK> axes_;  // merged where they can be, the fastest first
  int rank_;
  char* data_;
  char* buffer_;
  int64_t size_;
  int64_t period_;  // after which a broadcast input repeats; 0 for a dense one
  int64_t held_first_;
  int64_t held_count_;
};

}  // namespace tnr::cpu

#endif
