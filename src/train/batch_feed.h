#ifndef TNR_TRAIN_BATCH_FEED_H
#define TNR_TRAIN_BATCH_FEED_H

#include "graph/program.h"

namespace tnr {

// Fills a program's inputs with rows of the training data, in each epoch's order. Data that fits
// on the device is moved there. Other data stays with the host, and each batch is uploaded while
// the one before it computes.
class BatchFeed {
 public:
  BatchFeed(const Tensors& data, Device& device);

  // `order` holds a row number, from 0, for each row of the data.
  void set_order(const Tensor& order);
  void load(int64_t first, Program& program);

 private:
  void gather(const Tensor& from, int64_t first, const Tensor& batch);

  Device& device_;
  Device& home_;  // of the data
  Tensors data_;
  Tensor order_;
};

}  // namespace tnr

#endif
