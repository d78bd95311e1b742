#include "graph/launch.h"

namespace tnr {
namespace {

// Whether the first launch writes memory that the second uses.
bool writes_for(const Launch& writer, const Launch& user) {
  for (int i = writer.input_count; i < writer.operand_count(); ++i) {
    for (const Tensor& operand : user.operands) {
      if (memory_of(operand) == memory_of(writer.operands[i])) return true;
    }
  }
  return false;
}

}  // namespace

bool is_same_view(const Tensor& a, const Tensor& b) {
  bool same = memory_of(a) == memory_of(b) && a.byte_offset() == b.byte_offset() &&
              a.dtype() == b.dtype() && a.shape() == b.shape();
  for (int axis = 0; same && axis < a.rank(); ++axis) {
    same = a.shape()[axis] == 1 || a.strides()[axis] == b.strides()[axis];
  }
  return same;
}

bool is_whole_buffer(const Tensor& tensor) {
  return is_unplaced(tensor) && tensor.is_dense(tensor.order()) &&
         bytes_of(tensor.type()) == tensor.storage()->bytes();
}

bool must_keep_order(const Launch& a, const Launch& b) {
  return writes_for(a, b) || writes_for(b, a);
}

bool accepts(Device& device, const Launch& launch) {
  std::vector<tnr_view> views;
  views.reserve(launch.operands.size());
  for (const Tensor& operand : launch.operands) views.push_back(operand.view());
  return device.accepts({launch.kernel, launch.input_count,
                         launch.operand_count() - launch.input_count, views.data(),
                         views.data() + launch.input_count, launch.params.data()});
}

}  // namespace tnr
