#ifndef TNR_CORE_SHAPE_H
#define TNR_CORE_SHAPE_H

#include <tnr/backend.h>

#include <array>
#include <cstdint>
#include <initializer_list>
#include <string>

namespace tnr {

// One number for each axis: extents, strides or an order of axes. Never on the heap.
class Dims {
 public:
  Dims() = default;
  Dims(std::initializer_list<int64_t> values);
  static Dims filled(int size, int64_t value);
  static Dims sequence(int size);

  int size() const { return size_; }
  bool empty() const { return size_ == 0; }
  int64_t& operator[](int64_t axis) { return values_[axis]; }
  int64_t operator[](int64_t axis) const { return values_[axis]; }
  int64_t back() const { return values_[size_ - 1]; }
  int64_t* begin() { return values_.data(); }
  int64_t* end() { return begin() + size_; }
  const int64_t* begin() const { return values_.data(); }
  const int64_t* end() const { return begin() + size_; }

  void push_back(int64_t value);
  bool contains(int64_t value) const;
  Dims with(int axis, int64_t value) const;
  Dims range(int from, int to) const;
  Dims reversed() const;
  Dims permuted(const Dims& axes) const;
  // The product. Too large a one is a memory error.
  int64_t count() const;

 private:
  std::array<int64_t, TNR_MAX_RANK> values_{};
  int size_ = 0;
};

using Shape = Dims;

bool operator==(const Dims& a, const Dims& b);
inline bool operator!=(const Dims& a, const Dims& b) { return !(a == b); }
// Joins the two lists.
Dims operator+(const Dims& a, const Dims& b);

// Stands for the number of observations while a network is built, so that shape rules need no
// special case for it. It is a prime beyond any extent of an R array: its multiples are known for
// what they are. Graphs are rebuilt with the true number before they run.
constexpr int64_t kObservations = 2147483659;

constexpr bool counts_observations(int64_t extent) {
  return extent > 0 && extent % kObservations == 0;
}

// "n x 28 x 28"
std::string describe(const Shape& shape);
std::string describe_extent(int64_t extent);

}  // namespace tnr

#endif
