#include "cpu/staged_input.h"

#include <algorithm>

#include "cpu/element_types.h"
#include "cpu/move.h"

namespace tnr::cpu {

void StagedInput::open(const tnr_view& view, char* buffer) {
  data_ = data_of<char>(view);
  buffer_ = buffer;
  size_ = element_size(view.dtype);
  held_first_ = held_count_ = 0;
  rank_ = 0;
  period_ = 1;
  int64_t count = 1;
  for (int source = view.rank - 1; source >= 0; --source) {
    const Axis axis{view.shape[source], view.strides[source] * size_};
    if (axis.extent == 1) continue;
    count *= axis.extent;
    if (axis.step != 0) period_ = count;
    if (rank_ > 0 && axis.step == axes_[rank_ - 1].step * axes_[rank_ - 1].extent) {
      axes_[rank_ - 1].extent *= axis.extent;
    } else {
      axes_[rank_++] = axis;
    }
  }
  if (rank_ == 0 || (rank_ == 1 && axes_[0].step == size_)) period_ = 0;
  while (rank_ < 2) axes_[rank_++] = {1, 0};
}

// Moves what is left of a row, or else as many whole rows as lie evenly apart.
char* StagedInput::staged(int64_t first, int64_t count) {
  if (first == held_first_ && count <= held_count_) return buffer_;
  const int64_t width = axes_[0].extent;
  for (int64_t done = 0; done < count;) {
    std::array<int64_t, TNR_MAX_RANK> position{};
    char* from = data_;
    for (int64_t axis = 0, rest = first + done; rest > 0 && axis < rank_; ++axis) {
      position[axis] = rest % axes_[axis].extent;
      rest /= axes_[axis].extent;
      from += position[axis] * axes_[axis].step;
    }
    const int64_t across = std::min(width - position[0], count - done);
    const int64_t down =
        across < width ? 1 : std::min(axes_[1].extent - position[1], (count - done) / width);
    move_plane(size_, {buffer_ + done * size_, size_, width * size_},
               {from, axes_[0].step, axes_[1].step}, across, down);
    done += across * down;
  }
  held_first_ = first;
  held_count_ = count;
  return buffer_;
}

}  // namespace tnr::cpu
