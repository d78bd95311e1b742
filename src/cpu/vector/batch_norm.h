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
        rows_(call.inputs[0].shape[0]),
        columns_(call.inputs[0].shape[1]),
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

inline Moments moments_of(const ColumnPasses<Norm::forward>& passes, int64_t column) {
  return {passes.sums()[column], passes.products()[column], passes.rows()};
}

inline void sum_from_good_centres(const ColumnPasses<Norm::forward>& passes, const float* x) {
  std::copy_n(x, passes.columns(), passes.centre());
  passes.sum();
  bool again = false;
  for (int64_t i = 0; i < passes.columns(); ++i) {
    if (!moments_of(passes, i).centre_was_poor()) continue;
    passes.centre()[i] += static_cast<float>(moments_of(passes, i).drift);
    again = true;
  }
  if (again) passes.sum();
}

inline void batch_norm(Context& context, const tnr_call& call) {
  const auto& params = params_of<tnr_norm_params>(call);
  const ColumnPasses<Norm::forward> passes(context, call);
  sum_from_good_centres(passes, data_of<float>(call.inputs[0]));
  for (int64_t i = 0; i < passes.columns(); ++i) {
    const Moments moments = moments_of(passes, i);
    const double slope =
        data_of<float>(call.inputs[1])[i] * inverse_deviation(moments.variance, params.epsilon);
    passes.slope()[i] = static_cast<float>(slope);
    passes.offset()[i] =
        static_cast<float>(data_of<float>(call.inputs[2])[i] - moments.drift * slope);
    data_of<float>(call.outputs[1])[i] = static_cast<float>(passes.centre()[i] + moments.drift);
    data_of<float>(call.outputs[2])[i] = static_cast<float>(moments.variance);
  }
  passes.write(params.activation == TNR_ACTIVATION_RELU);
}

inline void column_sums(Context& context, const tnr_call& call) {
  const ColumnPasses<Norm::forward> passes(context, call);
  sum_from_good_centres(passes, data_of<float>(call.inputs[0]));
  auto* sums = data_of<double>(call.outputs[0]);
  const auto rows = static_cast<double>(passes.rows());
  for (int64_t i = 0; i < passes.columns(); ++i) {
    const Moments moments = moments_of(passes, i);
    const double mean = passes.centre()[i] + moments.drift;
    sums[i] = rows * mean;
    sums[passes.columns() + i] = rows * (moments.variance + mean * mean);
  }
}

inline void batch_norm_by(Context& context, const tnr_call& call) {
  const auto& params = params_of<tnr_norm_params>(call);
  const ColumnPasses<Norm::forward> passes(context, call);
  for (int64_t i = 0; i < passes.columns(); ++i) {
    const double inverse = inverse_deviation(data_of<float>(call.inputs[3])[i], params.epsilon);
    passes.slope()[i] = static_cast<float>(data_of<float>(call.inputs[1])[i] * inverse);
    passes.centre()[i] = data_of<float>(call.inputs[2])[i];
    passes.offset()[i] = data_of<float>(call.inputs[4])[i];
  }
  passes.write(params.activation == TNR_ACTIVATION_RELU);
}

// The gradient, from the inputs dy, x, scale, mean, variance and, where gated, shift.
template <Norm kPass>
class NormGradient {
 public:
  NormGradient(Context& context, const tnr_call& call) : call_(call), passes_(context, call) {
    for (int64_t i = 0; i < passes_.columns(); ++i) {
      passes_.centre()[i] = input(3, i);
      passes_.gain()[i] = static_cast<float>(gain(i));
      if (kPass == Norm::gated) passes_.shift()[i] = input(5, i);
    }
  }

  void whole() const {
    sum(data_of<float>(call_.outputs[1]), data_of<float>(call_.outputs[2]));
    const double share = 1 / static_cast<double>(passes_.rows());
    for (int64_t i = 0; i < passes_.columns(); ++i)
      aim(i, passes_.products()[i] * inverse(i), passes_.sums()[i], share);
    passes_.write(false);
  }

  void half() const {
    const int64_t columns = passes_.columns();
    if (call_.kernel == TNR_KERNEL_BATCH_NORM_GRAD_SUMS)
      return sum(data_of<float>(call_.outputs[0]), data_of<float>(call_.outputs[0]) + columns);
    for (int64_t i = 0; i < columns; ++i) aim(i, input(6, i), input(6, columns + i), 1);
    passes_.write(false);
  }

 private:
  float input(int number, int64_t i) const { return data_of<float>(call_.inputs[number])[i]; }
  double inverse(int64_t i) const {
    return inverse_deviation(input(4, i), params_of<tnr_norm_params>(call_).epsilon);
  }
  double gain(int64_t i) const { return input(2, i) * inverse(i); }

  void sum(float* dscale, float* dshift) const {
    passes_.sum();
    for (int64_t i = 0; i < passes_.columns(); ++i) {
      dscale[i] = static_cast<float>(passes_.products()[i] * inverse(i));
      dshift[i] = static_cast<float>(passes_.sums()[i]);
    }
  }

  void aim(int64_t i, double dscale, double dshift, double share) const {
    passes_.slope()[i] = static_cast<float>(-gain(i) * inverse(i) * dscale * share);
    passes_.offset()[i] = static_cast<float>(-gain(i) * dshift * share);
  }

  const tnr_call& call_;
  ColumnPasses<kPass> passes_;
};

template <Norm kPass>
void batch_norm_grad(Context& context, const tnr_call& call) {
  NormGradient<kPass>(context, call).whole();
}

inline void batch_norm_grad_half(Context& context, const tnr_call& call) {
  if (params_of<tnr_norm_params>(call).activation == TNR_ACTIVATION_RELU)
    return NormGradient<Norm::gated>(context, call).half();
  NormGradient<Norm::backward>(context, call).half();
}

}  // namespace tnr::cpu::TNR_ISA

#endif
