// Each check runs in a process of its own, since many end in a fatal error.
#ifndef STAND_IN_CHECKS_CHECK_H
#define STAND_IN_CHECKS_CHECK_H

#include <cuda.h>

#include <string>
#include <vector>

namespace checks {

using Floats = std::vector<float>;

// Registers a check. The stand-in must print `complaint`, or nothing if that is empty.
struct Check {
  Check(const char* name, const char* complaint, void (*body)());
};

void expect(bool holds, const char* file = __builtin_FILE(), int line = __builtin_LINE());
inline void ok(int status, const char* file = __builtin_FILE(), int line = __builtin_LINE()) {
  expect(status == 0, file, line);
}
void set(const std::string& variable, const char* value);
// The wait status of a forked child that runs `body`.
int in_child(void (*body)());

inline CUdeviceptr address_of(const void* data) { return reinterpret_cast<CUdeviceptr>(data); }

// A current context and a stream.
struct Gpu {
  explicit Gpu(int ordinal = 0);

  float* allocate(size_t count) const;
  float* upload(const Floats& values) const;
  Floats download(const float* data, size_t count) const;
  CUresult wait() const { return cuStreamSynchronize(stream); }
  // Queues one of the kernels in kernels.cpp, and gives the first status that is not success.
  CUresult launch(const char* kernel, float* data, unsigned threads = 64,
                  unsigned blocks = 1) const;

  CUstream stream = nullptr;
};

}  // namespace checks

#endif
