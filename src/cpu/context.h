#ifndef TNR_CPU_CONTEXT_H
#define TNR_CPU_CONTEXT_H

#include <tnr/backend.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "core/calls.h"
#include "cpu/thread_pool.h"

namespace tnr::cpu {

// Working space that only grows, so a repeated call allocates nothing. Aligned to 64 bytes.
// What it held is lost at the next request.
class Scratch {
 public:
  Scratch() = default;
  Scratch(Scratch&& other) noexcept;
  Scratch& operator=(Scratch&& other) noexcept;
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch();

  template <class T>
  T* get(int64_t count) {
    return static_cast<T*>(reserve(static_cast<size_t>(count) * sizeof(T)));
  }

 private:
  void* reserve(size_t bytes);
  void* data_ = nullptr;
  size_t bytes_ = 0;
};

// What a kernel works with.
struct Context {
  explicit Context(int threads) : pool(threads), local(threads) {}
  ThreadPool pool;
  Scratch shared;              // for the whole call; taken on the calling thread
  std::vector<Scratch> local;  // one for each thread of the pool
};

// Kernels report faults by throwing tnr::Error.
struct Kernel {
  void (*run)(Context& context, const tnr_call& call) = nullptr;
  bool (*accepts)(const tnr_call& call) = nullptr;  // null takes every call
};

using KernelTable = std::array<Kernel, TNR_KERNEL_LIMIT>;

template <class T>
T* data_of(const tnr_view& view) {
  return static_cast<T*>(view.data);
}

constexpr int64_t ceil_divide(int64_t count, int64_t step) { return (count + step - 1) / step; }

}  // namespace tnr::cpu

#endif
