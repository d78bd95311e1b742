#ifndef TNR_CPU_STRIDED_LOOP_H
#define TNR_CPU_STRIDED_LOOP_H

#include <array>
#include <cstdint>
#include <initializer_list>

#include "cpu/context.h"
#include "cpu/intervals.h"

namespace tnr::cpu {

constexpr int kMaxOperands = 4;

// One operand's share of a tile. Steps count bytes.
struct Plane {
  char* data;
  int64_t across;
  int64_t down;

  char* at(int64_t row, int64_t column = 0) const { return data + row * down + column * across; }
  Plane transposed() const { return {data, down, across}; }
};

struct Tile {
  int64_t width;
  int64_t height;
  std::array<Plane, kMaxOperands> planes;
};

// Visits operands of one shape in rectangular tiles. Axes are sorted so that the first operand
// is visited in the order of its memory, and merged where every operand allows. Axis 0 runs
// across a tile and another down it. Along each of the operands' axes, positions only rise.
class StridedLoop {
 public:
  // `axes` has a bit for each axis to visit. The first operand gives the extents.
  StridedLoop(const tnr_view* const* operands, int count, unsigned axes = ~0U);
  StridedLoop(std::initializer_list<const tnr_view*> operands, unsigned axes = ~0U)
      : StridedLoop(operands.begin(), static_cast<int>(operands.size()), axes) {}

  int64_t size() const { return size_; }
  int64_t extent(int axis) const { return axes_[axis].extent; }
  int64_t step(int operand, int axis) const { return axes_[axis].steps[operand]; }

  // One of these two comes before any tile is asked for.
  void cut(int64_t width, int64_t height);
  // Tiles of at most `elements`, nearly square if the operands lie in different orders.
  void cut_for_cache(int64_t elements);

  // For a transposition whose axis 0 is too short to fill a tile's rows, such as an image's three
  // colours: axis 1 then runs across, and tiles that share cache lines follow each other.
  void set_aside_short_axis();

  int64_t tile_count() const { return tile_count_; }
  Tile tile(int64_t index) const;

  // Calls body(tile, thread) for each tile, on any thread. `cost` is nanoseconds an element.
  template <class Body>
  void share(Context& context, double cost, const Body& body) const {
    share_items(context, tile_count_, cost * static_cast<double>(size_),
                [&](Interval tiles, int thread) {
                  for (int64_t i = tiles.first; i < tiles.end; ++i) body(tile(i), thread);
                });
  }

 private:
  struct Axis {
    int64_t extent;
    std::array<int64_t, kMaxOperands> steps;
    int64_t span;  // of one tile
    int64_t tiles;
  };

  void insert(const Axis& axis);
  void merge();
  int crossing_axis() const;

  std::array<Axis, TNR_MAX_RANK> axes_;
  std::array<char*, kMaxOperands> data_{};
  int rank_ = 0;
  int64_t size_ = 1;
  int down_ = 1;  // the axis that runs down a tile
  int64_t tile_count_ = 0;
};

}  // namespace tnr::cpu

#endif
