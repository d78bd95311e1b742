#ifndef TNR_TRAIN_BATCH_FEED_H
#define TNR_TRAIN_BATCH_FEED_H

#include "graph/program.h"

namespace tnr {

// Fills a program's inputs with rows of the training data, in each epoch's order.
class BatchFeed {
 public:
  BatchFeed(const Tensors& data, Device& device);

  // `order` holds a row number, from 0, for each row of the data.
  void set_order(const Tensor& order);
  void load(int64_t first, int64_t rows, Program& program);

 private:
  Device& device_;
  Tensors data_;
  Tensor order_;
};

}  // namespace tnr

#endif
