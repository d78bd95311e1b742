// usage: compile-kernels CAPABILITY
// Compiles every kernel with the real NVRTC, as the back end would; a file at a time, to save time.
#include <nvrtc.h>

#include <cstdio>
#include <map>

#include "../chain_examples.h"
#include "cuda/launch/families.h"
#include "cuda/launchers.h"

namespace {

void add_chain(std::vector<tnr::cuda::KernelName>& kernels, const tnr::test::ChainExample& chain) {
  std::vector<tnr_view> views;
  for (const auto& dtypes : {chain.inputs, chain.outputs}) {
    for (const tnr_dtype dtype : dtypes) views.push_back({nullptr, dtype, 0, {}, {}});
  }
  const auto inputs = static_cast<int32_t>(chain.inputs.size());
  const tnr_call call{
      TNR_KERNEL_CHAIN,      inputs,       static_cast<int32_t>(chain.outputs.size()), views.data(),
      views.data() + inputs, &chain.params};
  for (const bool wide : {false, true})
    kernels.push_back(tnr::cuda::own::chain_kernel_name(call, wide));
}

}  // namespace

int main(int count, char** arguments) {
  using namespace tnr::cuda;
  if (count != 2) return 2;
  NvrtcApi nvrtc;
#define TNR_LINK(name, suffix, result, parameters) \
  nvrtc.name = reinterpret_cast<decltype(nvrtc.name)>(reinterpret_cast<void*>(&::name));
  TNR_NVRTC_FUNCTIONS(TNR_LINK)

  try {
    std::vector<KernelName> kernels = all_kernel_names();
    add_chain(kernels, tnr::test::arithmetic_chain());
    add_chain(kernels, tnr::test::widest_chain());
    for (const auto& chain : tnr::test::function_chains()) add_chain(kernels, chain);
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
