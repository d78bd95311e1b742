#include "train/batch_feed.h"

#include "core/error.h"
#include "device/transfer.h"

namespace tnr {

BatchFeed::BatchFeed(const Tensors& data, Device& device)
    : device_(device), order_(device.empty({DType::int64, {data[0].shape()[0]}})) {
  for (const Tensor& tensor : data) data_.push_back(device.dense(to_device(tensor, device)));
}

void BatchFeed::set_order(const Tensor& order) {
  if (order.shape() != order_.shape()) {
    fail(ErrorKind::shape,
         {"An epoch's order needs ", order_.count(), " rows, not ", order.count(), "."});
  }
  assign(order, order_);
}

void BatchFeed::load(int64_t first, int64_t rows, Program& program) {
  for (size_t i = 0; i < data_.size(); ++i) {
    const Tensor batch = program.input(i);
    const Tensor index = order_.sliced(0, first, rows).expanded(batch.shape());
    device_.launch(TNR_KERNEL_GATHER, {data_[i], index}, {batch}, tnr_axis_params{0, 0});
  }
}

}  // namespace tnr
