// What the driver does for cuBLAS, cuDNN and NCCL, through its symbol tnr_stand_in_services.
#ifndef STAND_IN_SERVICES_H
#define STAND_IN_SERVICES_H

#include <cstddef>
#include <cstdint>
#include <functional>

struct CUctx_st;
struct CUstream_st;

namespace stand_in {

struct Attachment {
  CUctx_st* context;
  int capability, driver_version, slot;
};

enum class Library { kCublas, kCudnn };

// Each throws a Refusal with the driver's status.
struct Services {
  Attachment (*attach)();
  void (*check_stream)(CUctx_st* context, CUstream_st* stream);
  void (*check_device_range)(const void* data, size_t bytes);
  void (*check_host_pointer)(const void* data);
  void (*enqueue)(CUstream_st* stream, Library from, const char* name, std::function<void()> work);
  // `offer` runs in its turn. The stream then stands still until `may_collect` says so.
  void (*enqueue_exchange)(CUstream_st* stream, std::function<void()> offer,
                           std::function<bool()> may_collect, std::function<void()> collect);
  // How much work the stream has ever been given.
  int64_t (*length_of)(CUstream_st* stream);
};

}  // namespace stand_in

#endif
