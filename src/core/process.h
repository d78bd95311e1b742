#ifndef TNR_CORE_PROCESS_H
#define TNR_CORE_PROCESS_H

#include <cstdint>
#include <string>

namespace tnr {

int64_t process_id();

// An ending for a temporary file's name. Machines and containers that share a folder can have the
// same process ids, so it has a random part.
std::string draft_suffix();

// R's signal handlers must run on R's thread.
void block_signals_on_this_thread();

}  // namespace tnr

#endif
