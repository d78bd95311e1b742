// What the driver does for cuBLAS and cuDNN, through its symbol tnr_stand_in_services.
#ifndef STAND_IN_SERVICES_H
#define STAND_IN_SERVICES_H

#include <cstddef>
#include <functional>

struct CUctx_st;
struct CUstream_st;

namespace stand_in {

struct Attachment {
  CUctx_st* context;
  int capability, driver_version;
};

enum class Library { kCublas, kCudnn };

// Each throws a Refusal with the driver's status.
struct Services {
  Attachment (*attach)();
  void (*check_stream)(CUctx_st* context, CUstream_st* stream);
  void (*check_device_range)(const void* data, size_t bytes);
  void (*check_host_pointer)(const void* data);
  void (*enqueue)(CUstream_st* stream, Library from, const char* name, std::function<void()> work);
};

}  // namespace stand_in

#endif
