#ifndef TNR_TRAIN_DATASET_H
#define TNR_TRAIN_DATASET_H

#include "graph/program.h"

namespace tnr {

// The observations that batches are gathered from. Data that fits on the device is moved there.
// Other data stays with the host, and each batch is uploaded while the one before it computes.
class Dataset {
 public:
  Dataset(const Tensors& data, Device& device);

  // As it was given.
  const Tensors& source() const { return source_; }
  bool is_made_from(const Tensors& data) const;

  // Row numbers, from 0, in the form that load() takes.
  Tensor placed_order(const Tensor& order) const;
  // Fills a program's inputs with the rows that `order` lists from `first` on.
  void load(const Tensor& order, int64_t first, Program& program, Device& runner) const;

 private:
  Device& device_;
  Device& home_;  // of the data
  Tensors source_;
  Tensors data_;
};

}  // namespace tnr

#endif
