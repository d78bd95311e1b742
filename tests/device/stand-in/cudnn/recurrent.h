// The adv part's recurrent layer: where it keeps its weights, and how much room it asks for.
#ifndef STAND_IN_CUDNN_RECURRENT_H
#define STAND_IN_CUDNN_RECURRENT_H

#include "cudnn/parts.h"

namespace stand_in::cudnn {

// A linear layer is one gate's matrix and bias: first those for the input, then for the state.
struct Network : Recurrent {
  explicit Network(cudnnRNNDescriptor_t descriptor) : Recurrent(described<Recurrent>(descriptor)) {
    check_part_version(kBaked.cudnn.number());
    check_dropout(dropout);
  }

  int gates() const { return cell == CUDNN_LSTM ? 4 : cell == CUDNN_GRU ? 3 : 1; }
  int64_t columns(int linear) const { return linear < gates() ? features : units; }

  // The layout is opaque, so it is odd on purpose: biases unevenly apart, then matrices backwards.
  int64_t bias_at(int linear) const { return int64_t{linear} * (units + linear); }
  int64_t matrix_at(int linear) const {
    int64_t offset = bias_at(2 * gates());
    for (int later = linear + 1; later < 2 * gates(); ++later) offset += units * columns(later) + 3;
    return offset;
  }
  size_t weight_bytes() const { return matrix_at(-1) * sizeof(float); }

  const Sequences& sequences(cudnnRNNDataDescriptor_t descriptor, int width) const {
    const Sequences& data = described<Sequences>(descriptor);
    require(data.width == width, kBadParam, "the sequences' vectors have the wrong size");
    require(data.layout == CUDNN_RNN_DATA_LAYOUT_SEQ_MAJOR_PACKED ||
                flags == CUDNN_RNN_PADDED_IO_ENABLED,
            kBadParam, "an unpacked layout needs CUDNN_RNN_PADDED_IO_ENABLED");
    return data;
  }

  // The reserve space has a heading, then for each unit at each step a number for each gate and
  // one more.
  static constexpr size_t kHeadingBytes = 256;
  size_t reserve_bytes(const Sequences& x) const {
    return kHeadingBytes + sizeof(float) * x.count * x.steps * units * (gates() + 1);
  }
  size_t work_bytes(const Sequences& x, cudnnForwardMode_t mode) const {
    return sizeof(float) * x.count * units * (mode == CUDNN_FWD_MODE_TRAINING ? x.steps : 8);
  }
};

}  // namespace stand_in::cudnn

#endif
