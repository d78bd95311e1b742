#include "cpu/map.h"

#include "cpu/element_types.h"
#include "cpu/move.h"

namespace tnr::cpu {
namespace {

constexpr int64_t kStagedElements = 1024;
constexpr int64_t kShortestRun = 32;

// Operands that are not dense within a tile pass through buffers in the nearest cache. Short rows
// are joined there into one run.
class Stager {
 public:
  Stager(const tnr_call& call, Mapping mapping) : call_(call), mapping_(mapping) {}

  void apply(const Tile& tile) {
    const bool by_rows = tile.width >= kShortestRun || tile.height == 1;
    std::array<Plane, kMaxOperands> planes{};
    bool one_run = true;
    for (int operand = 0; operand <= call_.input_count; ++operand) {
      const int64_t size = size_of(operand);
      const Plane& plane = tile.planes[operand];
      const bool joined = plane.down == tile.width * size;
      const bool dense = (plane.across == size || tile.width == 1) && (by_rows || joined);
      planes[operand] = dense ? plane : stage(operand, tile);
      one_run = one_run && (joined || !dense);
    }
    Run run{{}, one_run ? tile.width * tile.height : tile.width, call_.params};
    for (int64_t row = 0; row < (one_run ? 1 : tile.height); ++row) {
      for (int i = 0; i < kMaxOperands; ++i) run.data[i] = planes[i].at(row);
      mapping_.apply(run);
    }
    if (planes[0].data != tile.planes[0].data) {
      move_plane(size_of(0), tile.planes[0], planes[0], tile.width, tile.height);
    }
  }

 private:
  // What a buffer holds. A broadcast operand is the same for many tiles.
  struct Contents {
    const char* source;
    int64_t width;
    int64_t height;
  };

  int64_t size_of(int operand) const {
    return element_size(operand == 0 ? call_.outputs[0].dtype : call_.inputs[operand - 1].dtype);
  }

  Plane stage(int operand, const Tile& tile) {
    const int64_t size = size_of(operand);
    const Plane buffer{buffers_[operand].data(), size, tile.width * size};
    const Plane& plane = tile.planes[operand];
    Contents& held = contents_[operand];
    const bool ready =
        held.source == plane.data && held.width == tile.width && held.height >= tile.height;
    if (operand > 0 && !ready) {
      move_plane(size, buffer, plane, tile.width, tile.height);
      held = {plane.data, tile.width, tile.height};
    }
    return buffer;
  }

  alignas(16) std::array<std::array<char, kStagedElements * 8>, kMaxOperands> buffers_;
  const tnr_call& call_;
  Mapping mapping_;
  std::array<Contents, kMaxOperands> contents_{};
};

}  // namespace

void map_elements(Context& context, const tnr_call& call, Mapping mapping) {
  std::array<const tnr_view*, kMaxOperands> operands{call.outputs};
  for (int input = 0; input < call.input_count; ++input) operands[input + 1] = call.inputs + input;
  StridedLoop loop(operands.data(), call.input_count + 1);
  bool dense = loop.extent(0) >= kShortestRun;
  for (int operand = 0; operand <= call.input_count; ++operand) {
    dense = dense && loop.step(operand, 0) == element_size(operands[operand]->dtype);
  }
  if (dense && loop.extent(0) >= kStagedElements) {
    loop.cut(8 * kStagedElements, 1);
  } else {
    loop.cut_for_cache(kStagedElements);
  }
  const double work = (mapping.cost + (dense ? 0 : 0.1)) * static_cast<double>(loop.size());
  share_items(context, loop.tile_count(), mapping.cost == 0 ? 0 : work, [&](Interval tiles, int) {
    Stager stager(call, mapping);
    for (int64_t index = tiles.first; index < tiles.end; ++index) stager.apply(loop.tile(index));
  });
}

}  // namespace tnr::cpu
