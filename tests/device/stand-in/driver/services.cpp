#include "common/services.h"

#include "driver/memory.h"

namespace stand_in {
namespace {

Attachment attach() {
  const auto lock = enter_driver();
  CUctx_st& context = current_context();
  for (CUstream stream : context.streams) {
    forbid_in_capture(*stream, "a library's handle is created during capture");
  }
  return {&context, context.card->capability, driver_version(), context.card->slot};
}

void check_stream(CUcontext context, CUstream stream) {
  const auto lock = enter_driver();
  require(&current_context() == context, CUDA_ERROR_INVALID_CONTEXT,
          "the handle was created in another context than the current one");
  stream_in(*context, stream);
}

void check_operand(const void* data, size_t bytes) {
  const auto lock = enter_driver();
  check_device_range(*current_context().card, data, bytes);
}

void check_host_pointer(const void* data) {
  const auto lock = enter_driver();
  require(data != nullptr && !is_device_memory(data), kBadValue,
          "alpha and beta must be in host memory");
}

void enqueue_for(CUstream stream, Library from, const char* name, std::function<void()> work) {
  const auto lock = enter_driver();
  enqueue(stream_in(current_context(), stream), {name, std::move(work)});
  ++counter(from == Library::kCublas ? "cublas_calls" : "cudnn_calls");
}

void enqueue_exchange(CUstream handle, std::function<void()> offer,
                      std::function<bool()> may_collect, std::function<void()> collect) {
  const auto lock = enter_driver();
  CUstream_st& stream = Handles<CUstream_st>::all().at(handle);
  forbid_in_capture(stream, "NCCL in a capture is not modelled");
  enqueue(stream, {"ncclAllReduce", std::move(offer)});
  enqueue(stream, {"ncclAllReduce", std::move(collect), {}, std::move(may_collect)});
  ++counter("nccl_calls");
}

int64_t length_of(CUstream handle) {
  const auto lock = enter_driver();
  return end_of(Handles<CUstream_st>::all().at(handle)).count;
}

constexpr Services kServices{attach,      check_stream,     check_operand, check_host_pointer,
                             enqueue_for, enqueue_exchange, length_of};

}  // namespace
}  // namespace stand_in

extern "C" const stand_in::Services* tnr_stand_in_services() { return &stand_in::kServices; }
