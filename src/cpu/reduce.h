// Reduces any axes of any strides, given two routines for dense rows.
#ifndef TNR_CPU_REDUCE_H
#define TNR_CPU_REDUCE_H

#include <cstdint>

#include "cpu/context.h"

namespace tnr::cpu {

// Rows of dense elements. There are few enough of them that float32 can sum a column, or one
// vector lane of a row, accurately.
struct Rows {
  const char* data;
  int64_t step;  // bytes
  int64_t width;
  int64_t height;

  template <class T>
  const T* row(int64_t index) const {
    return reinterpret_cast<const T*>(data + index * step);
  }
};

// Both fold elements of T into totals of Total<T>.
struct Reducer {
  void (*each_column)(void* totals, const Rows& rows) = nullptr;
  void (*each_row)(void* totals, const Rows& rows) = nullptr;
  double cost = 0;  // nanoseconds an element
};

void reduce_with(Context& context, const tnr_call& call, const Reducer& reducer);

}  // namespace tnr::cpu

#endif
