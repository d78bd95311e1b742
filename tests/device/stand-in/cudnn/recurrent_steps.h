// The cells' arithmetic, for one sequence at one step.
#ifndef STAND_IN_CUDNN_RECURRENT_STEPS_H
#define STAND_IN_CUDNN_RECURRENT_STEPS_H

#include <utility>

#include "cudnn/recurrent_layer.h"

namespace stand_in::cudnn {

inline double logistic(double x) { return 1 / (1 + std::exp(-x)); }

// One unit at one step. `sums` are its linear layers' results; gives what the gradient needs.
inline std::array<double, 5> advance(cudnnRNNMode_t cell, const Doubles& sums, double& h,
                                     double& c) {
  if (cell == CUDNN_LSTM) {
    const double i = logistic(sums[0] + sums[4]), f = logistic(sums[1] + sums[5]);
    const double g = std::tanh(sums[2] + sums[6]), o = logistic(sums[3] + sums[7]);
    const double before = std::exchange(c, f * c + i * g);
    h = o * std::tanh(c);
    return {i, f, g, o, before};
  }
  if (cell == CUDNN_GRU) {
    const double r = logistic(sums[0] + sums[3]), z = logistic(sums[1] + sums[4]);
    const double n = std::tanh(sums[2] + r * sums[5]);
    h = (1 - z) * n + z * h;
    return {r, z, n, sums[5]};
  }
  h = cell == CUDNN_RNN_TANH ? std::tanh(sums[0] + sums[1]) : std::max(sums[0] + sums[1], 0.0);
  return {h};
}

// Gives the gates' gradients, and leaves in dh and dc what passes back beside the matrices.
inline std::array<double, 5> retreat(cudnnRNNMode_t cell, const float* kept, double h_before,
                                     double& dh, double& dc) {
  const double up = std::exchange(dh, 0);
  if (cell == CUDNN_LSTM) {
    const double i = kept[0], f = kept[1], g = kept[2], o = kept[3], before = kept[4];
    const double squashed = std::tanh(f * before + i * g);
    const double total = dc + up * o * (1 - squashed * squashed);
    dc = total * f;
    return {total * g * i * (1 - i), total * before * f * (1 - f), total * i * (1 - g * g),
            up * squashed * o * (1 - o)};
  }
  if (cell == CUDNN_GRU) {
    const double r = kept[0], z = kept[1], n = kept[2];
    const double dn = up * (1 - z) * (1 - n * n);
    dh = up * z;
    return {dn * kept[3] * r * (1 - r), up * (h_before - n) * z * (1 - z), dn, dn * r};
  }
  return {cell == CUDNN_RNN_TANH ? up * (1 - kept[0] * kept[0]) : kept[0] > 0 ? up : 0};
}

inline void run_step(const Layer& net, const float* weights, const float* x, Doubles& h, Doubles& c,
                     float* reserve, int sequence, int step) {
  const Doubles before = h;
  Doubles sums(2 * size_t(net.gates()));
  for (int unit = 0; unit < net.units; ++unit) {
    for (int linear = 0; linear < 2 * net.gates(); ++linear) {
      const float* line = weights + net.matrix_at(linear) + unit * net.columns(linear);
      sums[linear] = weights[net.bias_at(linear) + unit];
      for (int k = 0; k < net.columns(linear); ++k)
        sums[linear] += net.times(line[k], linear < net.gates() ? x[k] : before[k]);
    }
    const auto kept = advance(net.cell, sums, h[unit], c[unit]);
    if (reserve != nullptr)
      std::copy_n(kept.begin(), net.gates() + 1, net.kept(reserve, sequence, step, unit));
  }
}

// Gives dx.
inline Doubles run_step_back(const Layer& net, const float* weights, const Doubles& before,
                             Doubles& dh, Doubles& dc, float* reserve, int sequence, int step) {
  for (int unit = 0; unit < net.units; ++unit) {
    float* kept = net.kept(reserve, sequence, step, unit);
    std::copy_n(retreat(net.cell, kept, before[unit], dh[unit], dc[unit]).begin(), net.gates() + 1,
                kept);
  }
  Doubles dx(net.features);
  for (int unit = 0; unit < net.units; ++unit) {
    for (int linear = 0; linear < 2 * net.gates(); ++linear) {
      const float* line = weights + net.matrix_at(linear) + unit * net.columns(linear);
      const double slope = net.slope(net.kept(reserve, sequence, step, unit), linear);
      for (int k = 0; k < net.columns(linear); ++k)
        (linear < net.gates() ? dx : dh)[k] += net.times(line[k], slope);
    }
  }
  return dx;
}

inline void add_step(const Layer& net, const float* x, const Doubles& before, float* reserve,
                     int sequence, int step, Doubles& totals) {
  for (int unit = 0; unit < net.units; ++unit) {
    for (int linear = 0; linear < 2 * net.gates(); ++linear) {
      double* line = &totals[net.matrix_at(linear) + unit * net.columns(linear)];
      const double slope = net.slope(net.kept(reserve, sequence, step, unit), linear);
      totals[net.bias_at(linear) + unit] += slope;
      for (int k = 0; k < net.columns(linear); ++k)
        line[k] += net.times(slope, linear < net.gates() ? x[k] : before[k]);
    }
  }
}

}  // namespace stand_in::cudnn

#endif
