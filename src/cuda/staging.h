#ifndef TNR_CUDA_STAGING_H
#define TNR_CUDA_STAGING_H

#include <deque>

#include "cuda/context.h"

namespace tnr::cuda {

// Uploads that overlap computation. Data crosses from pinned memory to a landing block on a
// stream of its own; the main stream then moves it into place when its turn comes.
class Staging {
 public:
  explicit Staging(Context& context);
  Staging(const Staging&) = delete;
  Staging& operator=(const Staging&) = delete;
  ~Staging();

  void* lend(size_t bytes);
  void upload(void* to);

 private:
  struct Slot {
    explicit Slot(Card& card) : landed(card), emptied(card) {}
    void* pinned = nullptr;
    size_t capacity = 0;
    Block landing;
    Event landed;   // the pinned memory is free again
    Event emptied;  // the landing block is free again
  };

  void enlarge(Slot& slot, size_t bytes);

  Context& context_;
  Stream copies_;
  std::deque<Slot> slots_;
  size_t next_ = 0;
  size_t lent_bytes_ = 0;
};

}  // namespace tnr::cuda

#endif
