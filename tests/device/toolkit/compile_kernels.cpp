// usage: compile-kernels CAPABILITY
// Compiles every kernel with the real NVRTC, as the back end would; a file at a time, to save time.
#include <nvrtc.h>

#include <cstdio>
#include <map>

#include "cuda/launchers.h"

int main(int count, char** arguments) {
  using namespace tnr::cuda;
  if (count != 2) return 2;
  NvrtcApi nvrtc;
#define TNR_LINK(name, suffix, result, parameters) \
  nvrtc.name = reinterpret_cast<decltype(nvrtc.name)>(reinterpret_cast<void*>(&::name));
  TNR_NVRTC_FUNCTIONS(TNR_LINK)

  try {
    const std::vector<KernelName> kernels = all_kernel_names();
    std::map<std::string, std::vector<KernelName>> files;
    for (const KernelName& kernel : kernels) files[kernel.file].push_back(kernel);
    size_t bytes = 0;
    for (const auto& file : files)
      bytes += compile_to_cubin(nvrtc, program_source(file.second), std::stoi(arguments[1])).size();
    std::printf("NVRTC compiled %zu kernels for sm_%s, to %zu bytes.\n", kernels.size(),
                arguments[1], bytes);
    return bytes > 0 ? 0 : 1;
  } catch (const std::exception& error) {
    std::printf("%s\n", error.what());
    return 1;
  }
}
