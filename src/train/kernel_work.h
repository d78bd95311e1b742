#ifndef TNR_TRAIN_KERNEL_WORK_H
#define TNR_TRAIN_KERNEL_WORK_H

#include <tnr/backend.h>

namespace tnr {

// What a kernel does, in the words of the layers. Kernels that differ only in method share one.
const char* work_of(const tnr_call& call);

// Two for each multiplication in the call's products, were it to use the direct algorithm.
double operations_of(const tnr_call& call);

}  // namespace tnr

#endif
