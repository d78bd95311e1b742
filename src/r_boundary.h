// What every call from R goes through: errors, interrupts, garbage collection and handles.
#ifndef TNR_R_BOUNDARY_H
#define TNR_R_BOUNDARY_H

#include <Rcpp/Lightest>

#include <memory>

#include "core/error.h"
#include "graph/program.h"

namespace tnr::r {

// Runs `body`, and raises what it throws as a classed R condition once C++ has unwound. An
// interrupt ends its long kernels.
SEXP guarded(SEXP (*body)(const void* closure), const void* closure);

template <class Body>
SEXP guarded(const Body& body) {
  return guarded([](const void* closure) { return (*static_cast<const Body*>(closure))(); }, &body);
}

// R's collector cannot see the engine's memory, so it is run when that has grown.
void collect_if_grown();

// A function that .Call() can reach. One that runs out of memory is tried once more after a
// collection, so it must be safe to repeat.
template <auto function>
struct Entry;

template <class... Arguments, SEXP (*function)(Arguments...)>
struct Entry<function> {
  static constexpr int kArity = sizeof...(Arguments);
  static SEXP call(Arguments... arguments) {
    collect_if_grown();
    return guarded([&] { return function(arguments...); });
  }
};

// Lets R handle an interrupt a few times a second.
Poll interrupt_poll();

int64_t live_bytes();

// Allocates an R vector; a failure is a memory error.
SEXP allocate_vector(SEXPTYPE type, int64_t length);

// An external pointer that shares an engine object. `kind` guards against mix-ups.
SEXP make_handle(std::shared_ptr<void> object, const char* kind);
std::shared_ptr<void> find_handle(SEXP handle, const char* kind);
void release_handle(SEXP handle);

// The caller's copy keeps the object alive, whatever R does meanwhile.
template <class T>
std::shared_ptr<T> handle_as(SEXP handle, const char* kind) {
  return std::static_pointer_cast<T>(find_handle(handle, kind));
}

}  // namespace tnr::r

#endif
