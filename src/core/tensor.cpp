#include "core/tensor.h"

#include <algorithm>
#include <cstdlib>

#include "core/error.h"

namespace tnr {

int64_t bytes_of(const Type& type) {
  constexpr int64_t kMostElements = int64_t{1} << 52;
  const int64_t count = type.shape.count();
  if (count > kMostElements) {
    fail(ErrorKind::memory, {"A tensor of shape ", describe(type.shape),
                             " is larger than any memory.\nCheck the sizes that you gave."});
  }
  return count * size_of(type.dtype);
}

Dims dense_strides(const Shape& shape, const Dims& order) {
  Dims strides = shape;
  int64_t stride = 1;
  for (int i = order.size() - 1; i >= 0; --i) {
    strides[order[i]] = stride;
    stride *= std::max<int64_t>(shape[order[i]], 1);
  }
  return strides;
}

void* Tensor::data() const {
  auto* base = static_cast<char*>(storage_->data());
  return base == nullptr ? nullptr : base + byte_offset_;
}

tnr_view Tensor::view() const {
  tnr_view view{data(), static_cast<int32_t>(dtype()), rank(), {}, {}};
  std::copy(shape().begin(), shape().end(), view.shape);
  std::copy(strides_.begin(), strides_.end(), view.strides);
  return view;
}

Dims Tensor::order() const {
  Dims order = row_major(rank());
  if (is_dense(order)) return order;
  // An insertion sort: stable, and without the heap.
  for (int i = 1; i < rank(); ++i) {
    for (int j = i; j > 0 && std::abs(strides_[order[j]]) > std::abs(strides_[order[j - 1]]); --j) {
      std::swap(order[j], order[j - 1]);
    }
  }
  return order;
}

bool Tensor::is_dense(const Dims& order) const {
  int64_t expected = 1;
  for (int i = rank() - 1; i >= 0; --i) {
    const int64_t extent = shape()[order[i]];
    if (extent != 1 && strides_[order[i]] != expected) return false;
    expected *= extent;
  }
  return true;
}

bool Tensor::is_broadcast() const {
  for (int axis = 0; axis < rank(); ++axis) {
    if (strides_[axis] == 0 && shape()[axis] > 1) return true;
  }
  return false;
}

Tensor Tensor::permuted(const Dims& axes) const {
  return {{dtype(), shape().permuted(axes)}, strides_.permuted(axes), storage_, byte_offset_};
}

Tensor Tensor::sliced(int axis, int64_t start, int64_t count, int64_t step) const {
  Tensor slice = *this;
  slice.type_.shape[axis] = count;
  if (count > 1) slice.strides_[axis] *= step;
  if (slice.count() > 0) slice.byte_offset_ += start * strides_[axis] * size_of(dtype());
  return slice;
}

Tensor Tensor::expanded(const Shape& shape) const {
  Dims strides = Dims::filled(shape.size(), 0);
  for (int axis = 0; axis < rank(); ++axis) {
    if (type_.shape[axis] == shape[axis]) strides[axis] = strides_[axis];
  }
  return {{dtype(), shape}, strides, storage_, byte_offset_};
}

std::optional<Tensor> Tensor::reshaped(const Shape& target) const {
  Dims strides = dense_strides(target, row_major(target.size()));
  if (count() == 0) return Tensor({dtype(), target}, strides, storage_, byte_offset_);

  // From the fastest axis on, the new axes are cut from runs of evenly spaced elements.
  int source = rank();
  int64_t run_length = 1;
  int64_t run_stride = 1;
  for (int axis = target.size() - 1; axis >= 0; --axis) {
    while (run_length % target[axis] != 0) {
      --source;
      if (shape()[source] == 1) continue;
      if (run_length == 1) run_stride = strides_[source];
      if (strides_[source] != run_stride * run_length) return std::nullopt;
      run_length *= shape()[source];
    }
    strides[axis] = run_stride;
    run_stride *= target[axis];
    run_length /= target[axis];
  }
  return Tensor({dtype(), target}, strides, storage_, byte_offset_);
}

Tensor Tensor::rebased(std::shared_ptr<Storage> storage, int64_t shift) const {
  return {type_, strides_, std::move(storage), byte_offset_ + shift};
}

}  // namespace tnr
