// What a kernel notes about data that it cannot work on. The host reads it at its next wait.
#ifndef TNR_CUDA_KERNELS_FAULT_H
#define TNR_CUDA_KERNELS_FAULT_H

namespace tnr::cuda {

// The kinds from 1 to 4 are those of tnr::Fault.
enum FaultKind { kNoFault = 0, kBadIndex = 5, kBadClass, kNotFinite, kSingular, kNotDefinite };

struct DeviceFault {
  int kind;
  long long value;  // an index or a class, which should lie below `limit`
  long long limit;
};

}  // namespace tnr::cuda

#endif
