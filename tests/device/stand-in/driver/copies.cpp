// Copies and fills, which are queued like any other work.
#include <cstring>

#include "driver/memory.h"

namespace stand_in {
namespace {

void* device_range(const CUctx_st& context, CUdeviceptr address, size_t bytes) {
  void* data = reinterpret_cast<void*>(address);
  if (bytes > 0) check_device_range(*context.card, data, bytes);
  return data;
}

// Checks the host's side of a copy.
bool is_pageable(CUstream_st& stream, const void* data, size_t bytes) {
  require(data != nullptr && !is_device_memory(data), kBadValue, "this is not a host pointer");
  if (is_pinned(data, bytes)) return false;
  forbid_in_capture(stream, "pageable memory is copied during capture");
  ++counter("pageable_copies");
  return true;
}

Work copying(const char* name, void* to, const void* from, size_t bytes) {
  return {name, [=] { std::memcpy(to, from, bytes); }};
}

// CUDA has taken a copy of pageable memory by the time the call returns.
Work copying_staged(const char* name, void* to, const void* from, size_t bytes) {
  return {name, [to, staged = std::string(static_cast<const char*>(from), bytes)] {
            std::memcpy(to, staged.data(), staged.size());
          }};
}

}  // namespace
}  // namespace stand_in

using namespace stand_in;

CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void* from, size_t bytes, CUstream handle) {
  return in_context(__func__, [&, name = __func__](CUctx_st& context) {
    CUstream_st& stream = stream_in(context, handle);
    if (bytes == 0) return;
    void* target = device_range(context, to, bytes);
    const auto work = is_pageable(stream, from, bytes) ? copying_staged : copying;
    enqueue(stream, work(name, target, from, bytes));
    ++counter("copies_to_device");
    if (number_setting("EARLY_COPIES") != 0 && !stream.capture) run_until(end_of(stream));
  });
}

CUresult cuMemcpyDtoHAsync(void* to, CUdeviceptr from, size_t bytes, CUstream handle) {
  return in_context(__func__, [&, name = __func__](CUctx_st& context) {
    CUstream_st& stream = stream_in(context, handle);
    if (bytes == 0) return;
    is_pageable(stream, to, bytes);
    enqueue(stream, copying(name, to, device_range(context, from, bytes), bytes));
    ++counter("copies_to_host");
  });
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream handle) {
  return in_context(__func__, [&, name = __func__](CUctx_st& context) {
    CUstream_st& stream = stream_in(context, handle);
    if (bytes == 0) return;
    require(to + bytes <= from || from + bytes <= to, kBadValue, "the two ranges overlap");
    enqueue(stream, copying(name, device_range(context, to, bytes),
                            device_range(context, from, bytes), bytes));
  });
}

CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char value, size_t bytes, CUstream handle) {
  return in_context(__func__, [&, name = __func__](CUctx_st& context) {
    CUstream_st& stream = stream_in(context, handle);
    if (bytes == 0) return;
    void* data = device_range(context, to, bytes);
    enqueue(stream, {name, [=] { std::memset(data, value, bytes); }});
  });
}
