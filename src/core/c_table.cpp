#include "core/c_table.h"

#include <cinttypes>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <new>
#include <string_view>
#include <utility>

#include "core/index_error.h"

namespace tnr {
namespace {

tnr_status status_of(ErrorKind kind) {
  switch (kind) {
    case ErrorKind::argument:
    case ErrorKind::no_numbers:
    case ErrorKind::lost_gradient:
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
    *message = {};
    text.copy(message->text, TNR_MESSAGE_SIZE - 1);
    return status;
  };
  try {
    throw;
  } catch (const IndexError& error) {
    std::snprintf(message->text, TNR_MESSAGE_SIZE, "%s%c%" PRId64, error.what(), '\0',
                  error.extent());
    return TNR_ERROR_INDEX;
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

void throw_explained(tnr_status status, tnr_message& message) {
  tnr_message taken = std::exchange(message, {});
  taken.text[TNR_MESSAGE_SIZE - 1] = '\0';
  const std::string text = taken.text;
  const char* extent = text.size() + 1 < TNR_MESSAGE_SIZE ? &taken.text[text.size() + 1] : "";
  if (status == TNR_ERROR_INDEX && *extent != '\0')
    throw IndexError(text, std::strtoll(extent, nullptr, 10));
  throw Error(kind_of(status), text);
}

}  // namespace tnr
