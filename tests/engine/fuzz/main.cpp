// libFuzzer's way in. TNR_FUZZ_TARGET names the target.
#include <cstdlib>

#include "targets.h"

namespace {

const tnr::fuzz::Target& chosen_target() {
  const char* name = std::getenv("TNR_FUZZ_TARGET");  // NOLINT(concurrency-mt-unsafe)
  for (const tnr::fuzz::Target& target : tnr::fuzz::kTargets) {
    if (name != nullptr && std::string_view(name) == target.name) return target;
  }
  throw std::invalid_argument("TNR_FUZZ_TARGET names none of the targets in targets.h.");
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  static const tnr::fuzz::Target& target = chosen_target();
  target.accepts({data, size});
  return 0;
}
