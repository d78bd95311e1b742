#include "train/batch_feed.h"

#include <array>

#include "core/error.h"
#include "device/devices.h"
#include "device/transfer.h"

namespace tnr {
namespace {

// Half of the free memory is left for the libraries' workspaces and for validation.
Device& home_for(const Tensors& data, Device& device) {
  if (!device.stages_uploads()) return device;
  int64_t bytes = 0;
  for (const Tensor& tensor : data)
    bytes += &device_of(tensor) == &device ? 0 : bytes_of(tensor.type());
  return bytes <= device.option("free_bytes") / 2 ? device : cpu_device();
}

}  // namespace

BatchFeed::BatchFeed(const Tensors& data, Device& device)
    : device_(device),
      home_(home_for(data, device)),
      order_(home_.empty({DType::int64, {data[0].shape()[0]}})) {
  for (const Tensor& tensor : data) data_.push_back(home_.dense(to_device(tensor, home_)));
}

void BatchFeed::set_order(const Tensor& order) {
  if (order.shape() != order_.shape()) {
    fail(ErrorKind::shape,
         {"An epoch's order needs ", order_.count(), " rows, not ", order.count(), "."});
  }
  assign(order, order_);
}

// Through run(), which unlike launch() never waits for the device.
void BatchFeed::gather(const Tensor& from, int64_t first, const Tensor& batch) {
  const Tensor index = order_.sliced(0, first, batch.shape()[0]).expanded(batch.shape());
  const std::array views{from.view(), index.view(), batch.view()};
  const tnr_axis_params params{0, 0};
  home_.run({TNR_KERNEL_GATHER, 2, 1, views.data(), &views[2], &params});
}

void BatchFeed::load(int64_t first, Program& program) {
  for (size_t i = 0; i < data_.size(); ++i) {
    const Tensor batch = program.input(i);
    if (batch.count() == 0) continue;
    if (&home_ == &device_) {
      gather(data_[i], first, batch);
    } else {
      gather(data_[i], first,
             borrow(device_.stage(bytes_of(batch.type())), batch.type(), row_major(batch.rank())));
      device_.upload_staged(batch.data());
    }
  }
}

}  // namespace tnr
