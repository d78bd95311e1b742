// Copies from any type to To.
#ifndef TNR_CUDA_KERNELS_COPY_CU
#define TNR_CUDA_KERNELS_COPY_CU

#include "cuda/kernels/elementwise.h"
#include "cuda/kernels/threads.h"

namespace tnr::cuda {

template <class To, class Index>
void copy(const CopyArguments& arguments) {
  Fault fault = Fault::none;
  with_elements(arguments.x, [&](const auto* x) {
    map_elements<Index>(
        arguments.axes, [&](const Offsets<Index, 2>& at) { return x[at.of[1]]; },
        [&](Index at, auto value) {
          static_cast<To*>(arguments.y)[at] = checked_cast<To>(value, fault);
        });
  });
  note_any(arguments.fault, fault);
}

// Calls visit(lane, row) for this thread's cells of a tile, with a warp along each row.
template <class Visit>
void for_each_cell(int lanes, int rows, const Visit& visit) {
  constexpr int kWarps = kBlockThreads / kWarpThreads;
  const int lane = block_thread() % kWarpThreads;
#pragma unroll
  for (int k = 0; k < kTileSide / kWarps; ++k) {
    const int row = block_thread() / kWarpThreads + k * kWarps;
    if (lane < lanes && row < rows) visit(lane, row);
  }
}

// Moves a tile's offsets along one side, and returns how much of the tile lies inside that side.
template <class Index>
int place_tile(const TransposeArguments::Side& side, Index tile, Offsets<Index, 2>& at) {
  const Index first = tile * kTileSide;
  at.of[0] += first * Index(side.y_stride);
  at.of[1] += first * Index(side.x_stride);
  const Index left = Index(side.extent) - first;
  return left < kTileSide ? int(left) : kTileSide;
}

// Passes through shared memory, so that both reads and writes are coalesced.
template <class To, class Index>
void transpose(const TransposeArguments& arguments) {
  // The extra column spreads a column's cells over all the banks.
  __shared__ To cells[kTileSide][kTileSide + 1];
  const TransposeArguments::Side& read = arguments.read;
  const TransposeArguments::Side& written = arguments.written;
  const Index tiles = Index(arguments.planes.axes.count * read.tiles.value * written.tiles.value);
  Fault fault = Fault::none;
  for (Index tile = Index(blockIdx.x); tile < tiles; tile += Index(gridDim.x)) {
    Index plane = tile;
    const Index written_tile = split_off(plane, written.tiles);
    const Index read_tile = split_off(plane, read.tiles);
    auto at = offsets_at(arguments.planes.axes, plane);
    const int written_count = place_tile(written, written_tile, at);
    const int read_count = place_tile(read, read_tile, at);
    with_elements(arguments.planes.x, [&](const auto* x) {
      for_each_cell(read_count, written_count, [&](int r, int w) {
        const Index offset = at.of[1] + r * Index(read.x_stride) + w * Index(written.x_stride);
        cells[w][r] = checked_cast<To>(x[offset], fault);
      });
    });
    __syncthreads();
    for_each_cell(written_count, read_count, [&](int w, int r) {
      const Index offset = at.of[0] + r * Index(read.y_stride) + w * Index(written.y_stride);
      static_cast<To*>(arguments.planes.y)[offset] = cells[w][r];
    });
    __syncthreads();
  }
  note_any(arguments.planes.fault, fault);
}

}  // namespace tnr::cuda

#endif
