// What cuBLAS and cuDNN have in common.
#ifndef STAND_IN_LIBRARY_H
#define STAND_IN_LIBRARY_H

#include <library_types.h>

#include <cmath>
#include <cstdint>
#include <cstring>

#include "common/api.h"
#include "common/baked.h"
#include "common/services.h"

namespace stand_in {

struct Statuses {
  int not_initialized, wrong_card, bad_value, failed;
};

// A library's handle: its context and stream, and the driver's refusals in the library's codes.
class Connection {
 public:
  Connection() = default;

  Connection(Library library, Statuses statuses, Version cuda, int least_capability)
      : library_(library), statuses_(statuses) {
    auto* services = driver_function<const Services*()>("tnr_stand_in_services");
    require(services != nullptr, statuses.not_initialized, "the stand-in driver is not loaded");
    services_ = services();
    as(statuses.not_initialized, [&] { card_ = services_->attach(); });
    require(card_.driver_version / 1000 >= cuda.major, statuses.not_initialized,
            "the driver is too old for this library");
    const int newest = cuda.cuda_number() >= 12080 ? 129 : 99;
    require(card_.capability >= least_capability && card_.capability <= newest, statuses.wrong_card,
            "this library has no code for the card");
  }

  bool has_tf32() const { return card_.capability >= 80; }

  void check() const {
    as(statuses_.failed, [&] { services_->check_stream(card_.context, stream_); });
  }

  void set_stream(CUstream_st* stream) {
    as(statuses_.bad_value, [&] { services_->check_stream(card_.context, stream); });
    stream_ = stream;
  }

  void check_operand(const void* data, int64_t bytes, size_t alignment) const {
    require(reinterpret_cast<uintptr_t>(data) % alignment == 0, statuses_.bad_value,
            "an operand or workspace is misaligned");
    as(statuses_.bad_value, [&] { services_->check_device_range(data, bytes); });
  }

  template <class T>
  T host_scalar(const void* data) const {
    as(statuses_.bad_value, [&] { services_->check_host_pointer(data); });
    return *static_cast<const T*>(data);
  }

  void enqueue(const char* name, std::function<void()> work) const {
    as(statuses_.failed, [&] { services_->enqueue(stream_, library_, name, std::move(work)); });
  }

 private:
  template <class Call>
  static void as(int status, const Call& call) {
    try {
      call();
    } catch (Refusal& refusal) {
      refusal.status = status;
      throw;
    }
  }

  Library library_{};
  Statuses statuses_{};
  const Services* services_ = nullptr;
  Attachment card_{};
  CUstream_st* stream_ = nullptr;
};

inline void give_property(Version version, libraryPropertyType type, int* value, int status) {
  require(type == MAJOR_VERSION || type == MINOR_VERSION || type == PATCH_LEVEL, status,
          "no such property");
  const int parts[] = {version.major, version.minor, version.patch};
  give(value, parts[type], status);
}

// TF32 keeps 10 of a float's 23 bits of fraction.
inline float rounded_to_tf32(float x) {
  if (!std::isfinite(x)) return x;
  uint32_t bits = 0;
  std::memcpy(&bits, &x, sizeof x);
  bits = (bits + 0x1000) & ~0x1fffU;
  std::memcpy(&x, &bits, sizeof x);
  return x;
}

// The old value is not read when beta is 0.
template <class T>
void blend(T& to, T alpha, double value, T beta) {
  to = static_cast<T>(beta == 0 ? alpha * value : alpha * value + beta * to);
}

}  // namespace stand_in

#endif
