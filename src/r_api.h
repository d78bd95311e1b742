// The table of inst/include/tnr/api.h. Only r_api.cpp needs R's headers.
#ifndef TNR_R_API_H
#define TNR_R_API_H

#include <tnr/api.h>

#include "core/c_table.h"

namespace tnr::r {

// The kind of handle that holds a tnr_hook: handle_as<const tnr_hook>(object, kHookHandle).
constexpr const char* kHookHandle = "hook";

// Makes the table reachable through R_GetCCallable().
void register_api();

void add_tensor_entries(tnr_api& api);
void add_group_entries(tnr_api& api);

// Runs an entry's body, and turns what it throws into a status. `message` may be null.
template <class Action>
tnr_status api_entry(tnr_message* message, const Action& action) noexcept {
  tnr_message unread;
  return tnr::guarded(message != nullptr ? message : &unread, action);
}

}  // namespace tnr::r

#endif
