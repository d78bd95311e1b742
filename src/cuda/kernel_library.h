#ifndef TNR_CUDA_KERNEL_LIBRARY_H
#define TNR_CUDA_KERNEL_LIBRARY_H

#include <string>
#include <unordered_map>
#include <vector>

#include "cuda/card.h"

namespace tnr::cuda {

struct KernelName {
  const char* file;      // in cuda/kernels: "elementwise.cu"
  std::string function;  // with its template arguments: "unary<float, int>"
};

// A program whose kernels `entry0`, `entry1`, ... each pass their one parameter to a function.
std::string program_source(const std::vector<KernelName>& names);

// Compiles such a program against the embedded sources, for a compute capability such as 90.
std::string compile_to_cubin(const NvrtcApi& nvrtc, const std::string& source, int capability);

// Each kernel is compiled at its first use, and kept on disk for later processes.
class KernelLibrary {
 public:
  explicit KernelLibrary(Card& card) : card_(card) {}
  KernelLibrary(const KernelLibrary&) = delete;
  KernelLibrary& operator=(const KernelLibrary&) = delete;
  ~KernelLibrary();

  Handle function(const KernelName& name);

 private:
  Handle load_module(const KernelName& name);

  Card& card_;
  std::vector<Handle> modules_;
  std::unordered_map<std::string, Handle> functions_;
};

}  // namespace tnr::cuda

#endif
