// What every back end needs to stand behind the C table.
#ifndef TNR_CORE_C_TABLE_H
#define TNR_CORE_C_TABLE_H

#include <tnr/backend.h>

namespace tnr {

// A table with its size, version and name, and no entries yet.
tnr_backend named_table(const char* name);

// Turns the exception being handled into a status and a message.
tnr_status explain_exception(tnr_message* message) noexcept;

template <class Action>
tnr_status guarded(tnr_message* message, const Action& action) noexcept {
  try {
    action();
    return TNR_OK;
  } catch (...) {
    return explain_exception(message);
  }
}

}  // namespace tnr

#endif
