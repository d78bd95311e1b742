#include "r_packed.h"

#include <array>
#include <cstring>

#include "device/devices.h"
#include "device/transfer.h"

namespace tnr::r {
namespace {

constexpr int64_t kMostElements = 2048;

// The elements follow it, dense in this order of the axes.
struct alignas(double) Header {
  DType dtype;
  int32_t rank;
  std::array<int16_t, TNR_MAX_RANK> shape;
  std::array<uint8_t, TNR_MAX_RANK> order;
};

Header& header_of(SEXP packed) { return *reinterpret_cast<Header*>(RAW(packed)); }
void* elements_of(SEXP packed) { return RAW(packed) + sizeof(Header); }

}  // namespace

bool is_worth_packing(const Value& value) {
  if (!value.has_data() || value.node().op != nullptr || value.node().queue != &cpu_device())
    return false;
  const int64_t count = value.shape().count();
  return count > 0 && count <= kMostElements;
}

SEXP pack(const Tensor& tensor) {
  const int64_t bytes = bytes_of(tensor.type());
  const Dims order = tensor.order();
  SEXP packed = Rf_allocVector(RAWSXP, static_cast<R_xlen_t>(sizeof(Header)) + bytes);
  Header& header = header_of(packed) = {tensor.dtype(), tensor.rank(), {}, {}};
  for (int axis = 0; axis < tensor.rank(); ++axis) {
    header.shape.at(axis) = static_cast<int16_t>(tensor.shape()[axis]);
    header.order.at(axis) = static_cast<uint8_t>(order[axis]);
  }
  if (tensor.is_dense(order)) {
    std::memcpy(elements_of(packed), tensor.data(), bytes);
  } else {
    assign(tensor, borrow(elements_of(packed), tensor.type(), order));
  }
  return packed;
}

Type packed_type(SEXP packed) {
  const Header& header = header_of(packed);
  Type type{header.dtype, {}};
  for (int axis = 0; axis < header.rank; ++axis) type.shape.push_back(header.shape.at(axis));
  return type;
}

Tensor unpack(SEXP packed) {
  const Header& header = header_of(packed);
  Dims order;
  for (int axis = 0; axis < header.rank; ++axis) order.push_back(header.order.at(axis));
  Tensor tensor = cpu_device().empty(packed_type(packed), order);
  std::memcpy(tensor.data(), elements_of(packed), bytes_of(tensor.type()));
  return tensor;
}

}  // namespace tnr::r
