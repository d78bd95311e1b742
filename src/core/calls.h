// Reading a kernel call, for every back end.
#ifndef TNR_CORE_CALLS_H
#define TNR_CORE_CALLS_H

#include <tnr/backend.h>

#include <cstdint>

namespace tnr {

template <class Params>
const Params& params_of(const tnr_call& call) {
  return *static_cast<const Params*>(call.params);
}

inline int64_t element_count(const tnr_view& view) {
  int64_t count = 1;
  for (int axis = 0; axis < view.rank; ++axis) count *= view.shape[axis];
  return count;
}

}  // namespace tnr

#endif
