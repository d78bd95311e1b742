// The kernels that memory bounds, for the instruction set that TNR_VECTOR_BYTES names.
#ifndef TNR_CPU_VECTOR_STREAMS_H
#define TNR_CPU_VECTOR_STREAMS_H

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <type_traits>

#if TNR_VECTOR_BYTES > 16
#include <immintrin.h>
#endif

#include "core/error.h"
#include "cpu/context.h"
#include "cpu/draws.h"
#include "cpu/general_kernels.h"
#include "cpu/map.h"
#include "cpu/processor.h"
#include "cpu/ranges.h"
#include "cpu/reduce.h"
#include "cpu/sliding_window.h"

// clang-format off
#include "cpu/vector/target.h"
#include "cpu/vector/elementwise.h"
#include "cpu/vector/reductions.h"
#include "cpu/vector/target_end.h"
// clang-format on

namespace tnr::cpu::TNR_ISA {

inline void set_stream_kernels(KernelTable& table) {
  table[TNR_KERNEL_COPY] = {elementwise<general::copy>};
  table[TNR_KERNEL_UNARY] = {elementwise<general::unary>};
  table[TNR_KERNEL_BINARY] = {elementwise<general::binary>};
  table[TNR_KERNEL_SELECT] = {elementwise<general::select>};
  table[TNR_KERNEL_REDUCE] = {reduce};
}

}  // namespace tnr::cpu::TNR_ISA

#endif
