// Moves elements without looking at them, so that one routine serves all types of a size.
#ifndef TNR_CPU_MOVE_H
#define TNR_CPU_MOVE_H

#include <cstdint>
#include <type_traits>

#include "cpu/context.h"
#include "cpu/strided_loop.h"

namespace tnr::cpu {

// Calls visit(std::integral_constant<int, size>{}) for the size of an element.
template <class Visit>
auto with_size(int64_t size, const Visit& visit) {
  if (size == 4) return visit(std::integral_constant<int, 4>{});
  if (size == 8) return visit(std::integral_constant<int, 8>{});
  return visit(std::integral_constant<int, 1>{});
}

void move_plane(int64_t size, Plane to, Plane from, int64_t width, int64_t height);

// The views have one shape and one type.
void move_elements(Context& context, const tnr_view& to, const tnr_view& from);

}  // namespace tnr::cpu

#endif
