#include "cpu/move.h"

#include <cstring>
#include <utility>

#include "cpu/element_types.h"

namespace tnr::cpu {
namespace {

// Every 64-bit processor has vectors of this many bytes.
constexpr int64_t kChunk = 16;
using Quad = uint32_t __attribute__((vector_size(kChunk)));
using Pair = uint64_t __attribute__((vector_size(kChunk)));

template <class Chunk>
Chunk read(const char* from) {
  Chunk chunk;
  std::memcpy(&chunk, from, sizeof chunk);
  return chunk;
}

template <class Chunk>
void write(char* to, Chunk chunk) {
  std::memcpy(to, &chunk, sizeof chunk);
}

template <int kSize>
void move_singly(Plane to, Plane from, int64_t width, int64_t height) {
  if (width < 8 && height > width) {
    to = to.transposed();
    from = from.transposed();
    std::swap(width, height);
  }
  for (int64_t row = 0; row < height; ++row) {
    for (int64_t i = 0; i < width; ++i) std::memcpy(to.at(row, i), from.at(row, i), kSize);
  }
}

// A row is at least a chunk long, so its last chunk may overlap the one before.
template <int kSize>
void fill_row(char* to, const char* value, int64_t bytes) {
  if constexpr (kSize == 1) {
    std::memset(to, *value, bytes);
  } else {
    using Chunk = std::conditional_t<kSize == 4, Quad, Pair>;
    const Chunk chunk = Chunk{} + read<std::conditional_t<kSize == 4, uint32_t, uint64_t>>(value);
    int64_t done = 0;
    for (; done + 2 * kChunk <= bytes; done += 2 * kChunk) {
      write(to + done, chunk);
      write(to + done + kChunk, chunk);
    }
    if (done + kChunk < bytes) write(to + done, chunk);
    write(to + bytes - kChunk, chunk);
  }
}

// A square of chunks, from `from`'s columns to `to`'s rows.
template <int kSize>
void transpose_square(char* to, int64_t to_step, const char* from, int64_t from_step) {
  if constexpr (kSize == 8) {
    const auto a = read<Pair>(from);
    const auto b = read<Pair>(from + from_step);
    write(to, Pair{a[0], b[0]});
    write(to + to_step, Pair{a[1], b[1]});
  } else {
    const auto low = [](Quad a, Quad b) { return Quad{a[0], b[0], a[1], b[1]}; };
    const auto high = [](Quad a, Quad b) { return Quad{a[2], b[2], a[3], b[3]}; };
    const auto a = read<Quad>(from);
    const auto b = read<Quad>(from + from_step);
    const auto c = read<Quad>(from + 2 * from_step);
    const auto d = read<Quad>(from + 3 * from_step);
    write(to, low(low(a, c), low(b, d)));
    write(to + to_step, high(low(a, c), low(b, d)));
    write(to + 2 * to_step, low(high(a, c), high(b, d)));
    write(to + 3 * to_step, high(high(a, c), high(b, d)));
  }
}

template <int kSize>
void transpose(Plane to, Plane from, int64_t width, int64_t height) {
  constexpr int64_t kSide = kChunk / kSize;
  const int64_t columns = width - width % kSide;
  const int64_t rows = height - height % kSide;
  for (int64_t column = 0; column < columns; column += kSide) {
    for (int64_t row = 0; row < rows; row += kSide) {
      transpose_square<kSize>(to.at(row, column), to.down, from.at(row, column), from.across);
    }
  }
  const auto move_edge = [&](int64_t row, int64_t column, int64_t across, int64_t down) {
    move_singly<kSize>({to.at(row, column), to.across, to.down},
                       {from.at(row, column), from.across, from.down}, across, down);
  };
  if (columns < width) move_edge(0, columns, width - columns, height);
  if (rows < height) move_edge(rows, 0, columns, height - rows);
}

template <int kSize>
void move_sized(Plane to, Plane from, int64_t width, int64_t height) {
  const int64_t bytes = width * kSize;
  const bool long_rows = to.across == kSize && bytes >= kChunk;
  if (long_rows && from.across == kSize) {
    for (int64_t row = 0; row < height; ++row) std::memcpy(to.at(row), from.at(row), bytes);
  } else if (long_rows && from.across == 0) {
    for (int64_t row = 0; row < height; ++row) fill_row<kSize>(to.at(row), from.at(row), bytes);
  } else if (kSize > 1 && long_rows && from.down == kSize) {
    if constexpr (kSize > 1) transpose<kSize>(to, from, width, height);
  } else {
    move_singly<kSize>(to, from, width, height);
  }
}

}  // namespace

void move_plane(int64_t size, Plane to, Plane from, int64_t width, int64_t height) {
  with_size(size, [&](auto known) { move_sized<known()>(to, from, width, height); });
}

void move_elements(Context& context, const tnr_view& to, const tnr_view& from) {
  const int64_t size = element_size(to.dtype);
  StridedLoop loop({&to, &from});
  loop.set_aside_short_axis();
  const bool straight = loop.step(1, 0) == size || loop.step(1, 0) == 0;
  loop.cut_for_cache(straight ? 16384 : 1024);
  loop.share(context, (straight ? 0.025 : 0.1) * static_cast<double>(size),
             [size](const Tile& tile, int) {
               move_plane(size, tile.planes[0], tile.planes[1], tile.width, tile.height);
             });
}

}  // namespace tnr::cpu
