#include "cuda/context.h"

#include "cuda/events.h"
#include "cuda/vendor/cublas.h"
#include "cuda/vendor/cudnn.h"

namespace tnr::cuda {

Context::Context(Card& card, Context* main)
    : card(card),
      stream(card),
      blocks(card, stream, main != nullptr ? &main->blocks : nullptr),
      kernels_(main != nullptr ? main->kernels_ : std::make_shared<KernelLibrary>(card)),
      fault_(main != nullptr ? main->fault_
                             : std::make_shared<Block>(blocks, sizeof(DeviceFault))) {
  if (main == nullptr) zero(fault(), sizeof(DeviceFault));
}

// Queued work may still use the kernels and handles that go next.
Context::~Context() { card.driver().cuStreamSynchronize(stream); }

void Context::zero(void* data, int64_t bytes) {
  card.check(card.driver().cuMemsetD8Async(address_of(data), 0, bytes, stream), "clearing memory");
}

void Context::copy_bytes(void* to, const void* from, int64_t bytes) {
  card.check(card.driver().cuMemcpyDtoDAsync(address_of(to), address_of(from), bytes, stream),
             "copying");
}

void Context::launch_bytes(const KernelName& name, Extent grid, Extent block,
                           const void* arguments) {
  void* parameter = const_cast<void*>(arguments);
  card.check(card.driver().cuLaunchKernel(kernels_->function(name), grid.x, grid.y, grid.z, block.x,
                                          block.y, block.z, 0, stream, &parameter, nullptr),
             "computing");
  count_event("launches");
}

void Context::raise_earlier_failure() {
  if (!blocks.is_capturing()) stream.synchronize();
}

Cublas& Context::cublas() {
  if (!cublas_) cublas_ = std::make_unique<Cublas>(*this);
  return *cublas_;
}

Cudnn* Context::cudnn() {
  if (!settings.cudnn || !card.libraries().cudnn) return nullptr;
  if (!cudnn_) cudnn_ = std::make_unique<Cudnn>(*this);
  return cudnn_.get();
}

}  // namespace tnr::cuda
