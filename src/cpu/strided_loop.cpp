#include "cpu/strided_loop.h"

#include <algorithm>
#include <cstdlib>

#include "core/interruption.h"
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
    Axis axis{operands[0]->shape[source], {}, 1, 1};
    if (axis.extent == 1 || (axes >> source & 1U) == 0) continue;
    for (int operand = 0; operand < count; ++operand) {
      const tnr_view& view = *operands[operand];
      axis.steps[operand] = view.strides[source] * element_size(view.dtype);
    }
    insert(axis);
  }
  merge();
  while (rank_ < 2) axes_[rank_++] = {1, {}, 1, 1};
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
  tile_count_ = 1;
  for (int index = 0; index < rank_; ++index) {
    Axis& axis = axes_[index];
    axis.span = std::min(axis.extent, index == 0 ? width : index == down_ ? height : 1);
    axis.tiles = axis.span == axis.extent ? 1 : ceil_divide(axis.extent, axis.span);
    tile_count_ *= axis.tiles;
  }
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

void StridedLoop::set_aside_short_axis() {
  constexpr int64_t kShort = 8;
  const int crossing = crossing_axis();
  if (crossing > 1 && extent(0) < kShort && extent(1) > extent(0)) std::swap(axes_[0], axes_[1]);
}

void StridedLoop::cut_for_cache(int64_t elements) {
  constexpr int64_t kSide = 32;
  const int crossing = crossing_axis();
  down_ = std::max(crossing, 1);
  // Tiny tiles would cost more to find than to work on.
  for (int axis = 2; axis < rank_ && extent(0) * extent(down_) < kSide; ++axis) {
    if (extent(axis) > extent(down_)) down_ = axis;
  }
  // Rows that lie far apart compete for the same few lines of the cache.
  const int64_t height = down_ > 1 ? std::min(extent(down_), kSide) : extent(down_);
  if (extent(0) * height <= elements) {
    cut(extent(0), height);
    return;
  }
  const int64_t widest = crossing == 0 ? elements : elements / std::min(height, kSide);
  const int64_t width = std::min(extent(0), widest);
  cut(width, std::min(height, elements / width));
}

Tile StridedLoop::tile(int64_t index) const {
  if (index % 64 == 63) interruption_point();
  int64_t width = axes_[0].span;
  int64_t height = axes_[down_].span;
  std::array<char*, kMaxOperands> data = data_;
  for (int number = 0; index != 0; ++number) {
    const Axis& axis = axes_[number];
    if (axis.tiles == 1) continue;
    const int64_t position = index % axis.tiles * axis.span;
    index /= axis.tiles;
    if (number == 0) width = std::min(width, axis.extent - position);
    if (number == down_) height = std::min(height, axis.extent - position);
    for (int operand = 0; operand < kMaxOperands; ++operand) {
      data[operand] += position * axis.steps[operand];
    }
  }
  const auto plane = [&](int operand) {
    return Plane{data[operand], step(operand, 0), step(operand, down_)};
  };
  return {width, height, {plane(0), plane(1), plane(2), plane(3)}};
}

}  // namespace tnr::cpu
