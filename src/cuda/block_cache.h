#ifndef TNR_CUDA_BLOCK_CACHE_H
#define TNR_CUDA_BLOCK_CACHE_H

#include <map>
#include <unordered_map>
#include <unordered_set>

#include "cuda/card.h"

namespace tnr::cuda {

// The driver's allocation is slow and waits for the card, so freed blocks are kept for reuse.
// All work runs in order on one stream, so a block may be handed out again at once.
class BlockCache {
 public:
  using GraphBlocks = std::unordered_set<void*>;

  // With a `main` cache, this one's memory counts towards that one's limit.
  BlockCache(Card& card, Stream& stream, BlockCache* main = nullptr);
  BlockCache(const BlockCache&) = delete;
  BlockCache& operator=(const BlockCache&) = delete;
  ~BlockCache();

  // Frees the cache before it reports that memory has run out.
  void* allocate(size_t bytes);
  // Never calls the driver.
  void release(void* data) noexcept;
  void trim();

  // What could be allocated now, the cache included, and the card's whole memory.
  size_t free_bytes();
  size_t total_bytes() { return card_memory().total; }

  // While a graph is captured, the blocks that it uses are noted in `kept`. Until it gives them
  // back, they serve only as temporaries of graphs, which run in turn and so can share them.
  void keep_released_in(GraphBlocks* kept) { kept_ = kept; }
  bool is_capturing() const { return kept_ != nullptr; }
  void take_back(const GraphBlocks& kept) noexcept;

  size_t limit = SIZE_MAX;
  int graphs = 0;            // that were captured on this stream and still live
  bool exact_sizes = false;  // lets a test catch the smallest overrun

 private:
  using FreeBlocks = std::multimap<size_t, void*>;

  struct CardMemory {
    size_t available = 0;
    size_t total = 0;
  };

  CardMemory card_memory();
  void* try_driver(size_t size);
  size_t cached_bytes() const;

  Card& card_;
  Stream& stream_;
  BlockCache& main_;  // whose `limit` and `held_bytes_` count
  // Under Windows a full card does not refuse: it goes on in the host's memory, many times slower.
  bool overcommits_;
  FreeBlocks free_, for_graphs_;
  std::unordered_map<void*, int> graph_counts_;  // how many graphs use a block
  GraphBlocks* kept_ = nullptr;
  // Each block in use holds its own node of the free list, so releasing cannot fail.
  std::unordered_map<void*, FreeBlocks::node_type> in_use_;
  size_t held_bytes_ = 0;
};

// A block for as long as this lives. No bytes give a null pointer.
class Block {
 public:
  Block() = default;
  Block(BlockCache& cache, size_t bytes)
      : cache_(&cache), data_(bytes > 0 ? cache.allocate(bytes) : nullptr) {}
  Block(Block&& other) noexcept { *this = std::move(other); }
  Block& operator=(Block&& other) noexcept {
    std::swap(cache_, other.cache_);
    std::swap(data_, other.data_);
    return *this;
  }
  Block(const Block&) = delete;
  Block& operator=(const Block&) = delete;
  ~Block() {
    if (data_ != nullptr) cache_->release(data_);
  }

  void* data() const { return data_; }

 private:
  BlockCache* cache_ = nullptr;
  void* data_ = nullptr;
};

}  // namespace tnr::cuda

#endif
