#ifndef TNR_CORE_PROCESS_H
#define TNR_CORE_PROCESS_H

#include <cstdint>

namespace tnr {

int64_t process_id();

// R's signal handlers must run on R's thread.
void block_signals_on_this_thread();

}  // namespace tnr

#endif
