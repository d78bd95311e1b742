#include "cuda/staging.h"

#include "core/error.h"

namespace tnr::cuda {
namespace {

// A multiple of 1, 2 and 3, so that with that many inputs each slot keeps to one size.
constexpr size_t kSlots = 6;

}  // namespace

Staging::Staging(Context& context) : context_(context), copies_(context.card) {
  for (size_t i = 0; i < kSlots; ++i) slots_.emplace_back(context.card);
}

Staging::~Staging() {
  const DriverApi& driver = context_.card.driver();
  driver.cuStreamSynchronize(copies_);
  for (const Slot& slot : slots_) {
    if (slot.pinned != nullptr) driver.cuMemFreeHost(slot.pinned);
  }
}

void Staging::enlarge(Slot& slot, size_t bytes) {
  Card& card = context_.card;
  if (slot.pinned != nullptr) card.driver().cuMemFreeHost(slot.pinned);
  slot.pinned = nullptr;
  slot.capacity = 0;
  slot.landing = context_.temporary(static_cast<int64_t>(bytes));
  // Work already queued may still use the block under its last owner.
  slot.emptied.record(context_.stream);
  card.check(card.driver().cuMemAllocHost(&slot.pinned, bytes), "pinning memory");
  slot.capacity = bytes;
}

void* Staging::lend(size_t bytes) {
  Slot& slot = slots_[next_];
  slot.landed.synchronize();
  if (slot.capacity < bytes) enlarge(slot, bytes);
  lent_bytes_ = bytes;
  return slot.pinned;
}

void Staging::upload(void* to) {
  if (lent_bytes_ == 0) fail(ErrorKind::internal, {"Nothing has been staged for upload."});
  Slot& slot = slots_[next_];
  Card& card = context_.card;
  slot.emptied.hold(copies_);
  card.check(card.driver().cuMemcpyHtoDAsync(address_of(slot.landing.data()), slot.pinned,
                                             lent_bytes_, copies_),
             "receiving data");
  slot.landed.record(copies_);
  slot.landed.hold(context_.stream);
  context_.copy_bytes(to, slot.landing.data(), static_cast<int64_t>(lent_bytes_));
  slot.emptied.record(context_.stream);
  next_ = (next_ + 1) % slots_.size();
  lent_bytes_ = 0;
}

}  // namespace tnr::cuda
