#ifndef TNR_CPU_DRAWS_H
#define TNR_CPU_DRAWS_H

#include <cstdint>

#include "core/random.h"
#include "cpu/context.h"
#include "cpu/intervals.h"

namespace tnr::cpu {

// Writes numbers interval.first to interval.end of a draw to y. The first is a multiple of 64.
using Draw = void (*)(RandomKey key, void* y, Interval interval);

// `cost` is nanoseconds a number.
void draw_with(Context& context, const tnr_call& call, double cost, Draw draw);

}  // namespace tnr::cpu

#endif
