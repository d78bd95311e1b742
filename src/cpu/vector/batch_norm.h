// Float32 batch normalisation: one pass to sum each column, and one to write.
#ifndef TNR_CPU_VECTOR_BATCH_NORM_H
#define TNR_CPU_VECTOR_BATCH_NORM_H

#include "cpu/vector/lanes.h"

namespace tnr::cpu::TNR_ISA {

enum class Norm { forward, backward, gated };

// The forward pass sums w = x - centre and w^2, and writes (x - centre) slope + offset.
// The backward pass sums dy and dy (x - centre), and writes the same plus dy gain.
// The gated one takes dy as zero where the forward pass wrote no positive number.
template <Norm kPass>
class ColumnPasses {
 public:
  ColumnPasses(Context& context, const tnr_call& call)
      : context_(context),
        dy_(data_of<float>(call.inputs[0])),
        x_(data_of<float>(call.inputs[kBackward ? 1 : 0])),
        y_(data_of<float>(call.outputs[0])),
        rows_(call.outputs[0].shape[0]),
        columns_(call.outputs[0].shape[1]),
        step_(ceil_divide(columns_, 16) * 16),
        parts_(parts_for_sum(rows_ * columns_, rows_ / kBlockRows)),
        sums_(context.shared.get<double>((2 * parts_ + 3) * step_)),
        factors_(reinterpret_cast<float*>(sums_ + 2 * parts_ * step_)) {
    std::fill_n(factors_, 5 * step_, 0.F);
  }

  int64_t rows() const { return rows_; }
  int64_t columns() const { return columns_; }
  const double* sums() const { return sums_; }
  const double* products() const { return sums_ + step_; }
  float* centre() const { return factors_; }
  float* slope() const { return factors_ + step_; }
  float* offset() const { return factors_ + 2 * step_; }
  float* gain() const { return factors_ + 3 * step_; }
  float* shift() const { return factors_ + 4 * step_; }

  void sum() const {
    context_.pool.run(parts_, work(), [this](int64_t part, int) {
      sum_rows(part_of(rows_, parts_, part), sums_ + 2 * part * step_);
    });
    add_parts(sums_, parts_, 2 * step_);
  }

  void write(bool rectify) const {
    share_items(context_, rows_, work(), [&](Interval rows, int) { write_rows(rows, rectify); });
  }

 private:
  static constexpr bool kBackward = kPass != Norm::forward;
  static constexpr int64_t kBlockRows = 16;

  // The gain is the forward pass's slope, so y is its result again, but for rounding.
  TNR_INLINE Floats incoming(int64_t at, int64_t column, Floats deviation) const {
    const Floats dy = load_up_to(dy_ + at, columns_ - column);
    if constexpr (kPass != Norm::gated) return dy;
    const Floats y = multiply_add(deviation, load(gain() + column), load(shift() + column));
    return y > 0.F ? dy : Floats{};
  }

  double work() const { return 2 * kPassCost * static_cast<double>(rows_ * step_); }

  void sum_rows(Interval rows, double* totals) const {
    std::fill_n(totals, 2 * step_, 0.0);
    for (int64_t first = rows.first; first < rows.end; first += kBlockRows) {
      const int64_t end = std::min(first + kBlockRows, rows.end) * columns_;
      // The processor cannot foresee a walk down the columns, so the next block is fetched by hand.
      int64_t ahead = end;
      for (int64_t i = 0; i < columns_; i += kFloats) {
        const Floats middle = load(centre() + i);
        Floats sum{};
        Floats product{};
        for (int64_t at = first * columns_ + i; at < end; at += columns_, ahead += kFloats) {
          __builtin_prefetch(x_ + ahead);
          if (kBackward) __builtin_prefetch(dy_ + ahead);
          const Floats deviation = load_up_to(x_ + at, columns_ - i) - middle;
          const Floats weight = kBackward ? incoming(at, i, deviation) : deviation;
          sum += weight;
          product = multiply_add(weight, deviation, product);
        }
        fold_into<TNR_REDUCE_SUM>(totals + i, sum, kFloats);
        fold_into<TNR_REDUCE_SUM>(totals + step_ + i, product, kFloats);
      }
    }
  }

  void write_rows(Interval rows, bool rectify) const {
    // No store can alias a local copy, so its fields stay in registers.
    const ColumnPasses own = *this;
    for (int64_t row = rows.first; row < rows.end; ++row) {
      for (int64_t i = 0, at = row * own.columns_; i < own.columns_; i += kFloats, at += kFloats) {
        const int64_t left = own.columns_ - i;
        const Floats deviation = load_up_to(own.x_ + at, left) - load(own.centre() + i);
        Floats y = multiply_add(deviation, load(own.slope() + i), load(own.offset() + i));
        if (kBackward) y = multiply_add(own.incoming(at, i, deviation), load(own.gain() + i), y);
        store_up_to(own.y_ + at, rectify ? relu(y) : y, left);
      }
    }
  }

  Context& context_;
  const float* dy_;
  const float* x_;
  float* y_;
  int64_t rows_;
  int64_t columns_;
  int64_t step_;  // the columns, rounded up to whole cache lines
  int64_t parts_;
  double* sums_;
  float* factors_;
};

inline void batch_norm(Context& context, const tnr_call& call) {
  const auto& params = params_of<tnr_norm_params>(call);
  const ColumnPasses<Norm::forward> passes(context, call);
  const int64_t columns = passes.columns();
  float* centre = passes.centre();
  const auto moments_of = [&](int64_t i) {
    return Moments(passes.sums()[i], passes.products()[i], passes.rows());
  };
  std::copy_n(data_of<float>(call.inputs[0]), columns, centre);
  passes.sum();
  bool again = false;
  for (int64_t i = 0; i < columns; ++i) {
    if (!moments_of(i).centre_was_poor()) continue;
    centre[i] += static_cast<float>(moments_of(i).drift);
    again = true;
  }
  if (again) passes.sum();
  for (int64_t i = 0; i < columns; ++i) {
    const Moments moments = moments_of(i);
    const double slope =
        data_of<float>(call.inputs[1])[i] * inverse_deviation(moments.variance, params.epsilon);
    passes.slope()[i] = static_cast<float>(slope);
    passes.offset()[i] =
        static_cast<float>(data_of<float>(call.inputs[2])[i] - moments.drift * slope);
    data_of<float>(call.outputs[1])[i] = static_cast<float>(centre[i] + moments.drift);
    data_of<float>(call.outputs[2])[i] = static_cast<float>(moments.variance);
  }
  passes.write(params.activation == TNR_ACTIVATION_RELU);
}

template <Norm kPass>
void batch_norm_grad(Context& context, const tnr_call& call) {
  const ColumnPasses<kPass> passes(context, call);
  const double epsilon = params_of<tnr_norm_params>(call).epsilon;
  const float* variance = data_of<float>(call.inputs[4]);
  const auto gain_of = [&](int64_t i) {
    return data_of<float>(call.inputs[2])[i] * inverse_deviation(variance[i], epsilon);
  };
  for (int64_t i = 0; i < passes.columns(); ++i) {
    passes.centre()[i] = data_of<float>(call.inputs[3])[i];
    passes.gain()[i] = static_cast<float>(gain_of(i));
    if (kPass == Norm::gated) passes.shift()[i] = data_of<float>(call.inputs[5])[i];
  }
  passes.sum();
  const double share = 1 / static_cast<double>(passes.rows());
  for (int64_t i = 0; i < passes.columns(); ++i) {
    const double inverse = inverse_deviation(variance[i], epsilon);
    const double gain = gain_of(i);
    const double dscale = passes.products()[i] * inverse;
    passes.slope()[i] = static_cast<float>(-gain * inverse * dscale * share);
    passes.offset()[i] = static_cast<float>(-gain * passes.sums()[i] * share);
    data_of<float>(call.outputs[1])[i] = static_cast<float>(dscale);
    data_of<float>(call.outputs[2])[i] = static_cast<float>(passes.sums()[i]);
  }
  passes.write(false);
}

}  // namespace tnr::cpu::TNR_ISA

#endif
