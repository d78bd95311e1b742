#include "core/c_table.h"

#include <exception>
#include <new>
#include <string_view>

#include "core/error.h"

namespace tnr {
namespace {

tnr_status status_of(ErrorKind kind) {
  switch (kind) {
    case ErrorKind::argument:
      return TNR_ERROR_ARGUMENT;
    case ErrorKind::index:
      return TNR_ERROR_INDEX;
    case ErrorKind::data:
      return TNR_ERROR_DATA;
    case ErrorKind::memory:
      return TNR_ERROR_MEMORY;
    case ErrorKind::device:
      return TNR_ERROR_DEVICE;
    case ErrorKind::shape:
      return TNR_ERROR_SHAPE;
    case ErrorKind::io:
      return TNR_ERROR_IO;
    default:
      return TNR_ERROR_INTERNAL;
  }
}

}  // namespace

tnr_backend named_table(const char* name) {
  tnr_backend table{};
  table.struct_size = sizeof table;
  table.major = TNR_BACKEND_MAJOR;
  table.minor = TNR_BACKEND_MINOR;
  table.name = name;
  return table;
}

tnr_status explain_exception(tnr_message* message) noexcept {
  const auto explain = [message](tnr_status status, std::string_view text) {
    message->text[text.copy(message->text, TNR_MESSAGE_SIZE - 1)] = '\0';
    return status;
  };
  try {
    throw;
  } catch (const Error& error) {
    return explain(status_of(error.kind()), error.what());
  } catch (const std::bad_alloc&) {
    return explain(TNR_ERROR_MEMORY, "Out of memory.\nUse smaller tensors or batches.");
  } catch (const std::exception& error) {
    return explain(TNR_ERROR_INTERNAL, error.what());
  } catch (...) {
    return explain(TNR_ERROR_INTERNAL, "A back end failed for an unknown reason.");
  }
}

}  // namespace tnr
