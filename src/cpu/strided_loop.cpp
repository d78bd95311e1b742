#include "cpu/strided_loop.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "cpu/element_types.h"

namespace tnr::cpu {
namespace {

// Orders steps by length, with those that do not move last.
uint64_t distance(int64_t step) { return static_cast<uint64_t>(std::abs(step)) - 1; }

}  // namespace

StridedLoop::StridedLoop(const tnr_view* const* operands, int count, unsigned axes) {
  for (int operand = 0; operand < count; ++operand) {
    data_[operand] = data_of<char>(*operands[operand]);
  }
  for (int source = operands[0]->rank - 1; source >= 0; --source) {
    Axis axis{operands[0]->shape[source], {}};
    if (axis.extent == 1 || (axes >> source & 1U) == 0) continue;
    for (int operand = 0; operand < count; ++operand) {
      const tnr_view& view = *operands[operand];
      axis.steps[operand] = view.strides[source] * element_size(view.dtype);
    }
    insert(axis);
  }
  merge();
  while (rank_ < 2) axes_[rank_++] = {1, {}};
}

void StridedLoop::insert(const Axis& axis) {
  int place = rank_++;
  for (; place > 0 && distance(axes_[place - 1].steps[0]) > distance(axis.steps[0]); --place) {
    axes_[place] = axes_[place - 1];
  }
  axes_[place] = axis;
  size_ *= axis.extent;
}

void StridedLoop::merge() {
  int last = 0;
  for (int next = 1; next < rank_; ++next) {
    bool follows = true;
    for (int operand = 0; operand < kMaxOperands; ++operand) {
      follows = follows && step(operand, next) == step(operand, last) * extent(last);
    }
    if (follows) {
      axes_[last].extent *= extent(next);
    } else {
      axes_[++last] = axes_[next];
    }
  }
  rank_ = std::min(rank_, last + 1);
}

void StridedLoop::cut(int64_t width, int64_t height) {
  tile_extents_ = {width, height};
  tile_count_ = 1;
  for (int axis = 0; axis < 2; ++axis) {
    const int64_t limit = tile_extents_[axis];
    tiles_along_[axis] = extent(axis) <= limit ? 1 : ceil_divide(extent(axis), limit);
    tile_count_ *= tiles_along_[axis];
  }
  for (int axis = 2; axis < rank_; ++axis) tile_count_ *= extent(axis);
}

// The axis along which some operand's neighbours lie, if that is not axis 0.
int StridedLoop::crossing_axis() const {
  for (int operand = 1; operand < kMaxOperands; ++operand) {
    if (step(operand, 0) == 0) continue;
    int nearest = 0;
    for (int axis = 1; axis < rank_; ++axis) {
      if (distance(step(operand, axis)) < distance(step(operand, nearest))) nearest = axis;
    }
    if (nearest != 0) return nearest;
  }
  return 0;
}

void StridedLoop::cut_for_cache(int64_t elements) {
  constexpr int64_t kSide = 32;
  const int crossing = crossing_axis();
  if (crossing > 1) std::swap(axes_[1], axes_[crossing]);
  // Tiny tiles would cost more to find than to work on.
  for (int axis = 2; axis < rank_ && extent(0) * extent(1) < kSide; ++axis) {
    if (extent(axis) > extent(1)) std::swap(axes_[1], axes_[axis]);
  }
  if (extent(0) * extent(1) <= elements) {
    cut(extent(0), extent(1));
    return;
  }
  const int64_t widest = crossing == 0 ? elements : elements / std::min(extent(1), kSide);
  const int64_t width = std::min(extent(0), widest);
  cut(width, elements / width);
}

Tile StridedLoop::tile(int64_t index) const {
  std::array<int64_t, 2> extents{std::min(extent(0), tile_extents_[0]),
                                 std::min(extent(1), tile_extents_[1])};
  std::array<char*, kMaxOperands> data = data_;
  for (int axis = 0; index != 0; ++axis) {
    const int64_t places = axis < 2 ? tiles_along_[axis] : extent(axis);
    if (places == 1) continue;
    int64_t position = index % places;
    index /= places;
    if (axis < 2) {
      position *= tile_extents_[axis];
      extents[axis] = std::min(extents[axis], extent(axis) - position);
    }
    for (int operand = 0; operand < kMaxOperands; ++operand) {
      data[operand] += position * step(operand, axis);
    }
  }
  const auto plane = [&](int operand) {
    return Plane{data[operand], step(operand, 0), step(operand, 1)};
  };
  return {extents[0], extents[1], {plane(0), plane(1), plane(2), plane(3)}};
}

}  // namespace tnr::cpu
