// The mark on a training step's convolutions, which a back end may run with less precision.
// It is the sign of their window's `fill`. That is zero either way, so a back end that knows
// nothing of the mark computes the same.
#ifndef TNR_CORE_TRAINING_MARK_H
#define TNR_CORE_TRAINING_MARK_H

#include <tnr/kernels.h>

#include <cmath>

namespace tnr {

inline void mark_as_training(tnr_window_params& params) { params.fill = -0.0; }
inline bool is_marked_as_training(const tnr_window_params& params) {
  return std::signbit(params.fill);
}

}  // namespace tnr

#endif
