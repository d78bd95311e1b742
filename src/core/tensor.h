#ifndef TNR_CORE_TENSOR_H
#define TNR_CORE_TENSOR_H

#include <memory>
#include <optional>
#include <vector>

#include "core/dtype.h"
#include "core/shape.h"
#include "core/storage.h"

namespace tnr {

struct Type {
  DType dtype = DType::float32;
  Shape shape;
};

using Types = std::vector<Type>;

// Too large a size is a memory error.
int64_t bytes_of(const Type& type);

// An order lists the axes from the slowest in memory to the fastest.
inline Dims row_major(int rank) { return Dims::sequence(rank); }
inline Dims column_major(int rank) { return Dims::sequence(rank).reversed(); }
Dims dense_strides(const Shape& shape, const Dims& order);

// A strided view of a storage. Without a storage it only describes a type. Operators never
// change a tensor that they are given, so views may be shared freely.
class Tensor {
 public:
  Tensor() = default;
  explicit Tensor(const Type& type) : type_(type) {}
  Tensor(const Type& type, const Dims& strides, std::shared_ptr<Storage> storage,
         int64_t byte_offset = 0)
      : type_(type), strides_(strides), storage_(std::move(storage)), byte_offset_(byte_offset) {}

  const Type& type() const { return type_; }
  DType dtype() const { return type_.dtype; }
  const Shape& shape() const { return type_.shape; }
  int rank() const { return type_.shape.size(); }
  int64_t count() const { return type_.shape.count(); }
  const Dims& strides() const { return strides_; }
  const std::shared_ptr<Storage>& storage() const { return storage_; }
  int64_t byte_offset() const { return byte_offset_; }
  void* data() const;
  tnr_view view() const;

  Dims order() const;
  bool is_dense(const Dims& order) const;
  bool is_broadcast() const;

  // Views. The caller has checked the arguments.
  Tensor permuted(const Dims& axes) const;
  Tensor sliced(int axis, int64_t start, int64_t count, int64_t step = 1) const;
  // Repeats axes of extent 1, and adds axes at the end.
  Tensor expanded(const Shape& shape) const;
  // Row-major. Empty where the strides cannot express the new shape.
  std::optional<Tensor> reshaped(const Shape& target) const;
  // The same view of another storage, `shift` bytes further in.
  Tensor rebased(std::shared_ptr<Storage> storage, int64_t shift = 0) const;

 private:
  Type type_;
  Dims strides_;
  std::shared_ptr<Storage> storage_;
  int64_t byte_offset_ = 0;
};

using Tensors = std::vector<Tensor>;

}  // namespace tnr

#endif
