// One convolution's shapes, and its three passes by plain loops.
#ifndef STAND_IN_CUDNN_CONVOLUTION_H
#define STAND_IN_CUDNN_CONVOLUTION_H

#include "cudnn/parts.h"

namespace stand_in::cudnn {

// A pass is known by the tensor that it computes from the other two.
enum Role { kInput, kWeights, kOutput };

class ConvolutionProblem {
 public:
  ConvolutionProblem(cudnnTensorDescriptor_t input, cudnnFilterDescriptor_t weights,
                     cudnnConvolutionDescriptor_t descriptor, cudnnTensorDescriptor_t output)
      : settings(described<Convolution>(descriptor)) {
    const Filter& filter = filter_of(weights);
    tensors = {image_of(input), packed(filter.rank, filter.sizes, filter.format), image_of(output)};
    const auto& [x, w, y] = tensors;
    require(x.rank == settings.rank + 2 && w.rank == x.rank && y.rank == x.rank, kBadParam,
            "the ranks do not agree");
    require(x.sizes[1] == w.sizes[1] * settings.groups && w.sizes[0] % settings.groups == 0,
            kBadParam, "the channels do not agree with the filter and the groups");
    require(is_packed(x, filter.format) && is_packed(y, filter.format), kUnsupported,
            "the tensors and the filter are in different formats");
    const Sizes expected = output_sizes();
    confirm_with_real_cudnn({x, filter, settings}, expected);
    require(y.sizes == expected, kBadParam, "the output's sizes do not follow from the input's");
  }

  // `values` holds each tensor's elements, and zeros for the one to compute.
  void accumulate(Role result, std::array<std::vector<double>, 3>& values) const {
    double* x = values[kInput].data();
    double* w = values[kWeights].data();
    double* y = values[kOutput].data();
    if (result == kOutput) each_term([=](int64_t i, int64_t f, int64_t o) { y[o] += x[i] * w[f]; });
    if (result == kInput) each_term([=](int64_t i, int64_t f, int64_t o) { x[i] += y[o] * w[f]; });
    if (result == kWeights)
      each_term([=](int64_t i, int64_t f, int64_t o) { w[f] += y[o] * x[i]; });
  }

  Convolution settings;
  std::array<Tensor, 3> tensors;

 private:
  Sizes output_sizes() const {
    const Sizes& x = tensors[kInput].sizes;
    const Sizes& w = tensors[kWeights].sizes;
    Sizes sizes{x[0], w[0]};
    for (int i = 0; i < settings.rank; ++i) {
      const int room =
          x[i + 2] + 2 * settings.padding[i] - (w[i + 2] - 1) * settings.dilations[i] - 1;
      require(room >= 0, kBadParam, "the filter is larger than the padded input");
      sizes[i + 2] = 1 + room / settings.strides[i];
    }
    return sizes;
  }

  Sizes input_position(const Sizes& out, const Sizes& tap) const {
    Sizes at{};
    for (int i = 0; i < settings.rank; ++i) {
      const int mirrored = tensors[kWeights].sizes[i + 2] - 1 - tap[i + 2];
      const int step = settings.mode == CUDNN_CONVOLUTION ? mirrored : tap[i + 2];
      at[i + 2] =
          out[i + 2] * settings.strides[i] - settings.padding[i] + step * settings.dilations[i];
    }
    return at;
  }

  // Visits the offsets in x, w and y of every product in the convolution's sums.
  template <class Visit>
  void each_term(const Visit& visit) const {
    const Tensor& x = tensors[kInput];
    const Tensor& w = tensors[kWeights];
    const Tensor& y = tensors[kOutput];
    each_position(y.rank, y.sizes, [&](const Sizes& out) {
      each_position(w.rank, w.sizes, [&](const Sizes& tap) {
        const int64_t in_x = offset_of(x, input_position(out, tap));
        if (in_x < 0) return;
        const int64_t in_w = offset_of(w, tap);
        const int64_t in_y = offset_of(y, out);
        for (int k = 0; k < w.sizes[0]; ++k) {
          const int first_channel = k / (w.sizes[0] / settings.groups) * w.sizes[1];
          for (int n = 0; n < x.sizes[0]; ++n) {
            for (int c = 0; c < w.sizes[1]; ++c) {
              visit(plane_of(x, n, first_channel + c) + in_x, plane_of(w, k, c) + in_w,
                    plane_of(y, n, k) + in_y);
            }
          }
        }
      });
    });
  }
};

}  // namespace stand_in::cudnn

#endif
