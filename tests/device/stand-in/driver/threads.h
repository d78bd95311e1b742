#ifndef STAND_IN_DRIVER_THREADS_H
#define STAND_IN_DRIVER_THREADS_H

#include "common/machine.h"

namespace stand_in {

struct Launch {
  Machine* machine;
  const Entry* entry;
  Index grid, block;
  bool reverse;
};

// Runs every thread of a kernel, a block at a time. Only for use as queued work.
void run_grid(const Launch& launch, void* const* parameters);

}  // namespace stand_in

#endif
