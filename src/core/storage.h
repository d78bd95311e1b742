#ifndef TNR_CORE_STORAGE_H
#define TNR_CORE_STORAGE_H

#include <cstdint>

namespace tnr {

class Allocator {
 public:
  Allocator() = default;
  Allocator(const Allocator&) = delete;
  Allocator& operator=(const Allocator&) = delete;
  virtual ~Allocator() = default;

  virtual void* allocate(int64_t bytes) = 0;
  virtual void release(void* data, int64_t bytes) noexcept = 0;
};

// A block of memory that tensors share. Its allocator outlives it.
class Storage {
 public:
  Storage(Allocator& allocator, int64_t bytes)
      : allocator_(allocator), data_(allocator.allocate(bytes)), bytes_(bytes), owned_(true) {}
  // Stands for memory that something else owns.
  Storage(Allocator& allocator, void* data, int64_t bytes)
      : allocator_(allocator), data_(data), bytes_(bytes), owned_(false) {}
  Storage(const Storage&) = delete;
  Storage& operator=(const Storage&) = delete;
  ~Storage() {
    if (owned_) allocator_.release(data_, bytes_);
  }

  Allocator& allocator() const { return allocator_; }
  void* data() const { return data_; }
  int64_t bytes() const { return bytes_; }

 private:
  Allocator& allocator_;
  void* data_;
  int64_t bytes_;
  bool owned_;
};

}  // namespace tnr

#endif
