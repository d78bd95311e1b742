// The arguments of the kernels in windows.cu.
#ifndef TNR_CUDA_KERNELS_WINDOWS_H
#define TNR_CUDA_KERNELS_WINDOWS_H

#include <tnr/kernels.h>

#include "cuda/kernels/layout.h"

namespace tnr::cuda {

struct WindowAxis {
  Divisor extent;
  Divisor places;
  Divisor size;
  Divisor stride;
  Divisor dilation;
  long long padding;
};

struct WindowArguments {
  WindowAxis axes[TNR_MAX_SPATIAL_RANK];  // unused axes have one place and one tap
  Divisor channels;
  long long count;  // of the elements written
  const void* from;
  void* to;
  double fill;
  bool takes_mean;
  // For max pooling's gradient: the offset in x of each window's first largest tap.
  void* winners;
};

}  // namespace tnr::cuda

#endif
