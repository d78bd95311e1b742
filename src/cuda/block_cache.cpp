#include "cuda/block_cache.h"

#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include "core/error.h"

namespace tnr::cuda {
namespace {

// Eight sizes to each doubling, so that near sizes share blocks and at most an eighth is wasted.
size_t size_class(size_t bytes) {
  size_t step = 512;
  while (step <= bytes / 16) step *= 2;
  return (bytes + step - 1) / step * step;
}

bool has_windows_driver() {
#ifdef _WIN32
  return true;
#else
  // A container under WSL has the device, but not the variable.
  std::error_code ignored;
  return std::getenv("WSL_DISTRO_NAME") != nullptr || std::filesystem::exists("/dev/dxg", ignored);
#endif
}

}  // namespace

// An integrated card has only the host's memory, and understates how much of it is free.
BlockCache::BlockCache(Card& card, Stream& stream, BlockCache* main)
    : card_(card),
      stream_(stream),
      main_(main != nullptr ? *main : *this),
      overcommits_(has_windows_driver() && card.attribute(kCU_DEVICE_ATTRIBUTE_INTEGRATED) == 0) {}

BlockCache::~BlockCache() {
  card_.driver().cuStreamSynchronize(stream_);
  main_.held_bytes_ -= cached_bytes();
  for (const auto& block : free_) card_.driver().cuMemFree(address_of(block.second));
}

BlockCache::CardMemory BlockCache::card_memory() {
  CardMemory memory;
  card_.check(card_.driver().cuMemGetInfo(&memory.available, &memory.total),
              "measuring its memory");
  return memory;
}

void* BlockCache::try_driver(size_t size) {
  if (main_.held_bytes_ + size > main_.limit) return nullptr;
  if (overcommits_ && card_memory().available < size) return nullptr;
  Address address = 0;
  const int result = card_.driver().cuMemAlloc(&address, size);
  if (result == kCUDA_ERROR_OUT_OF_MEMORY) return nullptr;
  card_.check(result, "allocating memory");
  main_.held_bytes_ += size;
  return reinterpret_cast<void*>(address);  // NOLINT(performance-no-int-to-ptr)
}

void* BlockCache::allocate(size_t bytes) {
  const size_t size = exact_sizes ? bytes : size_class(bytes);
  FreeBlocks::node_type block =
      is_capturing() ? for_graphs_.extract(size) : FreeBlocks::node_type();
  if (!block) block = free_.extract(size);
  if (!block) {
    void* data = try_driver(size);
    // Freeing waits for the card, which a capture forbids.
    if (data == nullptr && !is_capturing()) {
      trim();
      data = try_driver(size);
    }
    if (data == nullptr) {
      fail(ErrorKind::memory,
           {"The GPU has no room for another ", describe_bytes(static_cast<double>(bytes)),
            " beside the ", describe_bytes(static_cast<double>(main_.held_bytes_)),
            " that tnr holds there.\n",
            main_.held_bytes_ + size > main_.limit ? "Raise `memory_limit` in tnr_gpu_options(). "
                                                   : "Close other programs that use it. ",
            "Smaller tensors or a smaller `batch_size` may help too."});
    }
    block = free_.extract(free_.emplace(size, data));
  }
  void* data = block.mapped();
  in_use_.emplace(data, std::move(block));
  if (is_capturing() && kept_->insert(data).second) ++graph_counts_[data];
  return data;
}

void BlockCache::release(void* data) noexcept {
  auto entry = in_use_.extract(data);
  if (entry)
    (graph_counts_.count(data) > 0 ? for_graphs_ : free_).insert(std::move(entry.mapped()));
}

void BlockCache::take_back(const GraphBlocks& kept) noexcept {
  for (void* data : kept) {
    const auto count = graph_counts_.find(data);
    if (count != graph_counts_.end() && --count->second == 0) graph_counts_.erase(count);
  }
  for (auto next = for_graphs_.begin(); next != for_graphs_.end();) {
    const auto block = next++;
    if (graph_counts_.count(block->second) == 0) free_.insert(for_graphs_.extract(block));
  }
}

void BlockCache::trim() {
  if (free_.empty()) return;
  stream_.synchronize();
  while (!free_.empty()) {
    const auto block = free_.extract(free_.begin());
    main_.held_bytes_ -= block.key();
    card_.check(card_.driver().cuMemFree(address_of(block.mapped())), "freeing memory");
  }
}

size_t BlockCache::cached_bytes() const {
  size_t bytes = 0;
  for (const auto& block : free_) bytes += block.first;
  return bytes;
}

size_t BlockCache::free_bytes() {
  const size_t used = main_.held_bytes_ - cached_bytes();
  return std::min(card_memory().available + cached_bytes(),
                  main_.limit - std::min(main_.limit, used));
}

}  // namespace tnr::cuda
