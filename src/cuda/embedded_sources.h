#ifndef TNR_CUDA_EMBEDDED_SOURCES_H
#define TNR_CUDA_EMBEDDED_SOURCES_H

#include <vector>

namespace tnr::cuda {

struct EmbeddedSource {
  const char* name;  // as it is included
  const char* text;
};

// The script embed-sources writes the definition.
const std::vector<EmbeddedSource>& embedded_sources();

}  // namespace tnr::cuda

#endif
