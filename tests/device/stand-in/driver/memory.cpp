#include "driver/memory.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstring>

namespace stand_in {
namespace {

constexpr size_t kAlignment = 256;
constexpr size_t kGuardBytes = 1 << 20;
constexpr size_t kQuarantined = 1024;

size_t rounded_up(size_t bytes, size_t unit) { return (bytes + unit - 1) / unit * unit; }

// The data ends as close to the upper guard as its alignment allows. The rest is canary.
struct Allocation {
  Allocation(Card& owner, size_t size)
      : card(&owner), bytes(size), pages(padded()), data(pages.end - padded()) {}

  size_t padded() const { return rounded_up(bytes, kAlignment); }

  bool holds(const void* from, size_t count) const {
    const size_t offset = static_cast<const char*>(from) - data;
    return offset <= bytes && count <= bytes - offset;
  }

  bool canaries_hold() const {
    const size_t slack = padded() - bytes;
    return std::memcmp(data + bytes, canary + kAlignment - slack, slack) == 0 &&
           (data == pages.begin || std::memcmp(data - kAlignment, canary, kAlignment) == 0);
  }

  // A canary of its own shows a copy that overruns both its source and its target.
  void fill() {
    static unsigned serial = 0;
    poison(pages.begin, pages.end, ++serial);
    std::memcpy(canary, data, kAlignment);
    filled = true;
  }

  Card* card;
  size_t bytes;
  Pages pages;
  char* data;
  char canary[kAlignment]{};
  bool filled = false;
};

// By the end of their pages.
using Allocations = std::map<const void*, Allocation>;
auto& device_allocations = *new Allocations;
auto& pinned_allocations = *new Allocations;
auto& open_allocations = *new std::vector<Allocation*>;
// Freed addresses stay out of use for a while, so that a stale pointer faults.
auto& quarantine = *new std::deque<Pages>;

Allocation* allocation_at(Allocations& among, const void* address) {
  const auto next = among.upper_bound(address);
  return next != among.end() && next->second.pages.begin <= address ? &next->second : nullptr;
}

Allocation& allocate(Allocations& among, CUctx_st& context, size_t bytes) {
  require(bytes > 0, kBadValue, "the size is 0");
  forbid_in_strict_capture(context);
  const Allocation allocation(*context.card, bytes);
  return among.emplace(allocation.pages.end, allocation).first->second;
}

void release(Allocations& among, Allocation& allocation) {
  if (&among == &device_allocations) {
    allocation.card->used_bytes -= allocation.padded();
    counter("bytes_in_use") -= static_cast<long long>(allocation.padded());
  }
  const Pages pages = allocation.pages;
  among.erase(pages.end);
  pages.discard();
  quarantine.push_back(pages);
  if (quarantine.size() <= kQuarantined) return;
  quarantine.front().unmap();
  quarantine.pop_front();
}

size_t room_on(const Card& card) {
  return card.total_bytes - std::min(card.used_bytes, card.total_bytes);
}

// Freeing waits for the card, as it does in CUDA.
void wait_and_free(Allocations& among, CUctx_st& context, const void* data) {
  Allocation* allocation = allocation_at(among, data);
  require(allocation != nullptr && allocation->data == data && allocation->card == context.card,
          kBadValue, "the pointer is not the start of a live allocation in this context");
  forbid_in_strict_capture(context);
  run_everything(context);
  release(among, *allocation);
}

}  // namespace

Pages::Pages(size_t bytes) {
  const size_t size = rounded_up(bytes, getpagesize());
  void* mapping = mmap(nullptr, size + 2 * kGuardBytes, PROT_NONE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  require(mapping != MAP_FAILED, CUDA_ERROR_OUT_OF_MEMORY, "the host has no addresses left");
  begin = static_cast<char*>(mapping) + kGuardBytes;
  end = begin + size;
}

void Pages::open() const {
  if (mprotect(begin, end - begin, PROT_READ | PROT_WRITE) == 0) return;
  std::perror("stand-in: mprotect");
  std::abort();
}

void Pages::close() const { mprotect(begin, end - begin, PROT_NONE); }

void Pages::discard() const {
  close();
  madvise(begin, end - begin, MADV_DONTNEED);
}

void Pages::unmap() const { munmap(begin - kGuardBytes, end - begin + 2 * kGuardBytes); }

void poison(char* begin, const char* end, unsigned tag) {
  const uint32_t word = 0xfff90000U | ((0xa5a5U + tag) & 0xffffU);
  for (char* at = begin; at + sizeof word <= end; at += sizeof word) {
    std::memcpy(at, &word, sizeof word);
  }
}

bool open_allocation_at(const Card& card, const void* address) {
  Allocation* allocation = allocation_at(device_allocations, address);
  if (allocation == nullptr || allocation->card != &card) return false;
  allocation->pages.open();
  if (!allocation->filled) allocation->fill();
  open_allocations.push_back(allocation);
  return true;
}

bool canary_is_damaged() {
  for (const Allocation* allocation : open_allocations) {
    if (!allocation->canaries_hold()) return true;
  }
  return false;
}

void close_allocations() {
  for (const Allocation* allocation : open_allocations) allocation->pages.close();
  open_allocations.clear();
}

bool is_device_memory(const void* address) {
  return allocation_at(device_allocations, address) != nullptr;
}

void check_device_range(const Card& card, const void* data, size_t bytes) {
  const Allocation* allocation = allocation_at(device_allocations, data);
  require(allocation != nullptr, kBadValue, "a device pointer is in no live allocation");
  require(allocation->card == &card, kBadValue, "a device pointer belongs to another card");
  require(allocation->holds(data, bytes), kBadValue, "a range runs outside its allocation");
}

bool is_pinned(const void* data, size_t bytes) {
  const Allocation* allocation = allocation_at(pinned_allocations, data);
  if (allocation == nullptr) return false;
  require(allocation->holds(data, bytes), kBadValue, "a range runs outside its pinned allocation");
  return true;
}

void free_all_memory(Card& card) {
  for (Allocations* among : {&device_allocations, &pinned_allocations}) {
    for (auto next = among->begin(); next != among->end();) {
      Allocation& allocation = (next++)->second;
      if (allocation.card == &card) release(*among, allocation);
    }
  }
}

}  // namespace stand_in

using namespace stand_in;

CUresult cuMemGetInfo(size_t* free_bytes, size_t* total_bytes) {
  return in_context(__func__, [&](CUctx_st& context) {
    give(free_bytes, room_on(*context.card), kBadValue);
    give(total_bytes, context.card->total_bytes, kBadValue);
  });
}

CUresult cuMemAlloc(CUdeviceptr* address, size_t bytes) {
  return in_context(__func__, [&](CUctx_st& context) {
    Card& card = *context.card;
    give(address, 0, kBadValue);
    require(bytes <= room_on(card) || number_setting("OVERCOMMIT") != 0, CUDA_ERROR_OUT_OF_MEMORY,
            "");
    const Allocation& allocation = allocate(device_allocations, context, bytes);
    card.used_bytes += allocation.padded();
    counter("bytes_in_use") += static_cast<long long>(allocation.padded());
    ++counter("allocations");
    *address = reinterpret_cast<CUdeviceptr>(allocation.data);
  });
}

CUresult cuMemFree(CUdeviceptr address) {
  return in_context(__func__, [&](CUctx_st& context) {
    wait_and_free(device_allocations, context, reinterpret_cast<void*>(address));
    ++counter("frees");
  });
}

CUresult cuMemAllocHost(void** data, size_t bytes) {
  return in_context(__func__, [&](CUctx_st& context) {
    give(data, nullptr, kBadValue);
    Allocation& allocation = allocate(pinned_allocations, context, bytes);
    allocation.pages.open();
    allocation.fill();
    ++counter("pinned_allocations");
    *data = allocation.data;
  });
}

CUresult cuMemFreeHost(void* data) {
  return in_context(__func__,
                    [&](CUctx_st& context) { wait_and_free(pinned_allocations, context, data); });
}
