// The gradient of a recurrent layer. A pass back through the steps notes what each one read, and
// the gradient of its sums. The weights' gradients are then one long product of the two.
#ifndef TNR_CPU_VECTOR_RECURRENT_GRAD_H
#define TNR_CPU_VECTOR_RECURRENT_GRAD_H

namespace tnr::cpu::TNR_ISA {

class RecurrentGradient {
 public:
  RecurrentGradient(Context& context, const tnr_call& call)
      : context_(context),
        call_(call),
        s_(call, call.inputs + 2),
        wants_dx_(params_of<tnr_recurrent_params>(call).skips_dx == 0),
        w_(s_.w, {s_.sums, s_.features, 1, s_.sums}),
        r_(s_.r, {s_.sums, s_.units, 1, s_.sums}),
        read_width_(s_.features + 1 + s_.units),
        slope_width_(spread_over_cache(s_.b_offset + s_.sums)) {
    const int64_t count = s_.rows * s_.steps;
    const int64_t totals = (read_width_ + 1) * s_.sums;
    float* room = context.shared.get<float>(w_.size() + r_.size() +
                                            count * (slope_width_ + read_width_) + totals);
    r_.pack_into(context, room);
    if (wants_dx_) w_.pack_into(context, room + r_.size());
    slopes_ = room + r_.size() + w_.size();
    totals_ = slopes_ + count * slope_width_;
    read_ = totals_ + totals;
  }

  void run() const {
    std::copy_n(input(kDlast), s_.parts * s_.rows * s_.units, output(kDstate));
    s_.for_row_blocks(context_, [&](Range block) { pass_back(block); });
    sum_weight_gradients();
  }

 private:
  enum Input { kDy, kDlast, kY = 8, kMemo };
  enum Output { kDx, kDstate, kDw, kDr, kDbias, kDrBias };
  const float* input(Input which) const { return data_of<float>(call_.inputs[which]); }
  float* output(Output which) const { return data_of<float>(call_.outputs[which]); }

  // Rows that are a multiple of 512 bytes apart would share a few cache sets.
  static int64_t spread_over_cache(int64_t width) { return width % 128 == 0 ? width + 16 : width; }

  void pass_back(Range block) const {
    const RowOffsets h_rows(block.count, {slope_width_, s_.units});
    const RowOffsets x_rows(block.count, {slope_width_, s_.steps * s_.features});
    float* dh = output(kDstate) + s_.h_of(block.first);
    for (int64_t step = s_.steps - 1; step >= 0; --step) {
      for (int64_t i = 0; i < block.count; ++i) pass_through_cell(block.first + i, step);
      const float* slopes = slopes_ + s_.by_step(block.first, step) * slope_width_;
      r_.multiply(slopes + s_.b_offset, h_rows, dh, nullptr, s_.cell.splits_sums);
      float* dx = output(kDx) + s_.by_sequence(block.first, step) * s_.features;
      if (wants_dx_) w_.multiply(slopes, x_rows, dx, nullptr, false);
    }
  }

  void pass_through_cell(int64_t row, int64_t step) const {
    const int64_t place = s_.by_sequence(row, step);
    const float* memo = input(kMemo) + s_.by_step(row, step) * s_.memo_width;
    const float* y = input(kY) + place * s_.units;
    const float* h_before = step > 0 ? y - s_.units : s_.state + s_.h_of(row);
    const float* c_before = step > 0 && s_.parts > 1
                                ? memo - s_.rows * s_.memo_width + LstmCell::kC * s_.units
                                : s_.state + s_.c_of(row);
    float* read = read_ + s_.by_step(row, step) * read_width_;
    copy_floats(s_.x + place * s_.features, s_.features, read);
    read[s_.features] = 1;
    copy_floats(h_before, s_.units, read + s_.features + 1);
    s_.cell.backward(
        {memo, input(kDy) + place * s_.units, y, h_before, c_before, output(kDstate) + s_.h_of(row),
         output(kDstate) + s_.c_of(row), slopes_ + s_.by_step(row, step) * slope_width_},
        s_.units);
  }

  // Rows `weights` of the totals, from those columns of what was read.
  void sum_over_steps(Range weights, const float* slopes, float* totals, Range columns,
                      Workspace<float>& space) const {
    Product<float> product;
    product.a = read_;
    product.b = slopes;
    product.y = totals;
    product.rows = Lattice(read_width_, {1, s_.sums});
    product.steps = Lattice(s_.rows * s_.steps, {read_width_, slope_width_});
    multiply(product, weights, {0, s_.rows * s_.steps}, columns, space);
  }

  // The totals are dw, dbias and dr, and between them a dr_bias where that differs from dbias.
  void sum_weight_gradients() const {
    constexpr int64_t kUnit = (kRegisters == 32 ? 4 : 2) * kFloats;
    const int64_t width = kUnit * ceil_divide(s_.sums, kUnit * context_.pool.size());
    float* totals_of_b = totals_ + s_.b_offset;
    const auto run_task = [&](int64_t task, Workspace<float>& space) {
      const Range columns = piece_of({0, s_.sums}, width, task);
      if (!s_.cell.splits_sums) {
        return sum_over_steps({0, read_width_}, slopes_, totals_, columns, space);
      }
      sum_over_steps({0, s_.features + 1}, slopes_, totals_, columns, space);
      sum_over_steps({s_.features, s_.units + 1}, slopes_ + s_.sums, totals_of_b, columns, space);
    };
    run_product_tasks<float>(context_, ceil_divide(s_.sums, width), s_.multiply_adds(), run_task);
    const int64_t biases = s_.features * s_.sums;
    std::copy_n(totals_, biases, output(kDw));
    std::copy_n(totals_ + biases, s_.sums, output(kDbias));
    std::copy_n(totals_of_b + biases, s_.sums, output(kDrBias));
    std::copy_n(totals_of_b + biases + s_.sums, s_.units * s_.sums, output(kDr));
  }

  Context& context_;
  const tnr_call& call_;
  Recurrence s_;
  bool wants_dx_;
  PackedMatrix w_, r_;  // transposed
  int64_t read_width_, slope_width_;
  float* read_;    // for each step and row: x, a 1 for the biases, and h
  float* slopes_;  // likewise, the gradient of the sums
  float* totals_;
};

inline void recurrent_grad(Context& context, const tnr_call& call) {
  // A gradient that fades over many steps passes through the denormal numbers, which are slow.
  const FlushDenormals flush;
  RecurrentGradient(context, call).run();
}

}  // namespace tnr::cpu::TNR_ISA

#endif
