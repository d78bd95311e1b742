#ifndef TNR_CUDA_CARD_H
#define TNR_CUDA_CARD_H

#include "cuda/libraries.h"

namespace tnr::cuda {

// A GPU's primary context, which is shared with any other CUDA library in the process.
class Card {
 public:
  Card(std::shared_ptr<const Libraries> libraries, int index);
  Card(const Card&) = delete;
  Card& operator=(const Card&) = delete;
  ~Card();

  const Libraries& libraries() const { return *libraries_; }
  const DriverApi& driver() const { return libraries_->driver; }
  int capability() const { return capability_; }  // 90 for 9.0
  int multiprocessors() const { return multiprocessors_; }
  int attribute(int name);
  std::string bus_address();

  // Throws for a driver's result other than success. `action` follows "while".
  void check(int result, const char* action);
  // Refuses all further work. `what` is a line that says why.
  [[noreturn]] void give_up(const std::string& what);

  // Makes the card current while it lives, then restores whatever another package had chosen.
  // Refuses in a forked child and after a fatal error, where the driver must not be called.
  class Current {
   public:
    explicit Current(Card& card);
    Current(const Current&) = delete;
    Current& operator=(const Current&) = delete;
    ~Current();

   private:
    Card& card_;
  };

 private:
  std::shared_ptr<const Libraries> libraries_;
  int64_t owner_;
  int device_ = 0;
  int capability_ = 0;
  int multiprocessors_ = 0;
  Handle context_ = nullptr;
  std::string fatal_error_;
};

// Owns one of NVIDIA's objects.
class Owned {
 public:
  explicit Owned(Pointer<int(Handle)> destroy) : destroy_(destroy) {}
  Owned(Owned&& other) noexcept : destroy_(other.destroy_), handle_(other.handle_) {
    other.handle_ = nullptr;
  }
  Owned(const Owned&) = delete;
  Owned& operator=(const Owned&) = delete;
  Owned& operator=(Owned&&) = delete;
  ~Owned() {
    if (handle_ != nullptr) destroy_(handle_);
  }

  operator Handle() const { return handle_; }
  Handle* receiver() { return &handle_; }

 private:
  Pointer<int(Handle)> destroy_;
  Handle handle_ = nullptr;
};

// It neither waits for the default stream nor holds it up.
class Stream : public Owned {
 public:
  explicit Stream(Card& card);
  void synchronize();
  bool is_idle();

 private:
  Card& card_;
};

// A place in a stream. One that was never recorded counts as reached.
class Event : private Owned {
 public:
  explicit Event(Card& card);
  void record(const Stream& stream);
  void hold(const Stream& stream);
  void synchronize();

 private:
  Card& card_;
};

inline Address address_of(const void* data) { return reinterpret_cast<uintptr_t>(data); }

}  // namespace tnr::cuda

#endif
