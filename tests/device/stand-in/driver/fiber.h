// Stacks, and a switch between them that makes no system call.
#ifndef STAND_IN_DRIVER_FIBER_H
#define STAND_IN_DRIVER_FIBER_H

#include <cstddef>

// Suspends the caller into *from, and continues `to`.
extern "C" void stand_in_switch(void** from, void* to);

namespace stand_in {

// The top of a new stack with a guard page below it. It is never freed.
char* new_stack(size_t bytes);
// A fiber that starts in `body`, which must switch away instead of returning.
void* new_fiber(char* stack_top, void (*body)());

}  // namespace stand_in

#endif
