// The graph part: versions, handles and the names of statuses.
#include "cudnn/parts.h"

namespace stand_in::cudnn {

using Connections = Registry<Connection, kBadParam>;

const Connection& connection_of(cudnnHandle_t handle) {
  const Connection& connection = Connections::all().at(handle);
  connection.check();
  return connection;
}

void check_part_version(int version) {
  require(version == kBaked.cudnn.number(), CUDNN_STATUS_SUBLIBRARY_VERSION_MISMATCH,
          "cuDNN's parts are from different releases");
}

void load_engines() {
  for (const char* name : {"libcudnn_heuristic.so.9", "libcudnn_engines_precompiled.so.9",
                           "libcudnn_engines_runtime_compiled.so.9"}) {
    void* part = dlopen(name, RTLD_NOW);
    void* version = part == nullptr ? nullptr : dlsym(part, "tnr_stand_in_engine_version");
    if (version == nullptr) {
      throw Refusal{CUDNN_STATUS_SUBLIBRARY_LOADING_FAILED, std::string("cannot load ") + name};
    }
    check_part_version(reinterpret_cast<int (*)()>(version)());
  }
}

}  // namespace stand_in::cudnn

using namespace stand_in;
using namespace stand_in::cudnn;

size_t cudnnGetVersion() {
  const Version version = kBaked.cudnn;
  return version.major >= 9 ? version.number()
                            : 1000 * version.major + 100 * version.minor + version.patch;
}

size_t cudnnGetCudartVersion() { return kBaked.cudnn_cuda.cuda_number(); }

size_t cudnnGetMaxDeviceVersion() { return kBaked.cudnn_cuda.cuda_number() >= 12080 ? 1210 : 900; }

cudnnStatus_t cudnnGetProperty(libraryPropertyType type, int* value) {
  return answer<cudnnStatus_t>(__func__,
                               [&] { give_property(kBaked.cudnn, type, value, kBadParam); });
}

cudnnStatus_t cudnnGraphVersionCheck() {
  return answer<cudnnStatus_t>(__func__, [] {});
}

const char* cudnnGetErrorString(cudnnStatus_t status) {
#define STAND_IN_STATUS(name) \
  if (status == CUDNN_STATUS_##name) return "CUDNN_STATUS_" #name
  STAND_IN_STATUS(SUCCESS);
  STAND_IN_STATUS(NOT_INITIALIZED);
  STAND_IN_STATUS(SUBLIBRARY_VERSION_MISMATCH);
  STAND_IN_STATUS(SUBLIBRARY_LOADING_FAILED);
  STAND_IN_STATUS(BAD_PARAM);
  STAND_IN_STATUS(NOT_SUPPORTED);
  STAND_IN_STATUS(NOT_SUPPORTED_ARCH_MISMATCH);
  STAND_IN_STATUS(INTERNAL_ERROR);
  STAND_IN_STATUS(INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED);
  STAND_IN_STATUS(EXECUTION_FAILED);
  return "CUDNN_UNKNOWN_STATUS";
}

cudnnStatus_t cudnnCreate(cudnnHandle_t* handle) {
  return answer<cudnnStatus_t>(__func__, [&] {
    const Statuses statuses{CUDNN_STATUS_NOT_INITIALIZED, CUDNN_STATUS_NOT_SUPPORTED_ARCH_MISMATCH,
                            kBadParam, CUDNN_STATUS_EXECUTION_FAILED};
    const Connection connection(Library::kCudnn, statuses, kBaked.cudnn_cuda,
                                kBaked.cudnn.number() >= 91100 ? 75 : 50);
    give(handle, reinterpret_cast<cudnnHandle_t>(Connections::all().add(connection)), kBadParam);
  });
}

cudnnStatus_t cudnnDestroy(cudnnHandle_t handle) {
  return answer<cudnnStatus_t>(__func__, [&] { Connections::all().remove(handle); });
}

cudnnStatus_t cudnnSetStream(cudnnHandle_t handle, cudaStream_t stream) {
  return answer<cudnnStatus_t>(__func__, [&] { Connections::all().at(handle).set_stream(stream); });
}
