// One step of one sequence, between the matrix products: each cell of kernels.h, and its gradient.
#ifndef TNR_CPU_VECTOR_RECURRENT_CELLS_H
#define TNR_CPU_VECTOR_RECURRENT_CELLS_H

namespace tnr::cpu::TNR_ISA {

// One vector's worth of units, in arrays that hold `units` numbers for each gate.
struct Units {
  int64_t units;
  int64_t first;
  int64_t left;

  TNR_INLINE Floats get(const float* from, int gate = 0) const {
    return load_up_to(from + gate * units + first, left);
  }
  TNR_INLINE void put(float* to, int gate, Floats value) const {
    store_up_to(to + gate * units + first, value, left);
  }
};

// The memo arrives with the products' sums, and leaves with what the gradient needs.
struct CellStep {
  float* memo;
  float* h;
  float* c;
  float* y;
};

// dh and dc arrive from the next step. The cell leaves in them what passes the products by.
struct CellGradientStep {
  const float* memo;
  const float* dy;
  const float* y;
  const float* h_before;
  const float* c_before;
  float* dh;
  float* dc;
  float* sums;  // the gradient of the products' sums, laid out as those were
};

// How far on the next row's memo lies, and its y. Asking for them early hides the wait for memory.
struct NextRow {
  int64_t memo;
  int64_t y;
};

TNR_INLINE void prefetch(const CellStep& step, int64_t at) { __builtin_prefetch(step.y + at, 1); }

TNR_INLINE void prefetch(const CellGradientStep& step, int64_t at) {
  __builtin_prefetch(step.dy + at);
  __builtin_prefetch(step.h_before + at);
}

// Cheaper than sigmoid(), which also gets the denormal results right.
TNR_INLINE Floats gate_sigmoid(Floats x) {
  const Exponential parts = split_exponential(at_most(-at_most(x, 80), 80));
  const Floats scale = power_of_two(parts.exponent);
  return 1.F / multiply_add(scale, parts.excess, scale + 1.F);
}

// The sums are a + b. The memo keeps the four gates, c and tanh(c).
struct LstmCell {
  static constexpr int kMemo = 6;
  static constexpr int kC = 4;

  static TNR_INLINE void run(const CellStep& step, Units at) {
    const Floats input = gate_sigmoid(at.get(step.memo, 0));
    const Floats forget = gate_sigmoid(at.get(step.memo, 1));
    const Floats fresh = hyperbolic_tangent(at.get(step.memo, 2));
    const Floats output = gate_sigmoid(at.get(step.memo, 3));
    const Floats c = multiply_add(forget, at.get(step.c), input * fresh);
    at.put(step.memo, 0, input);
    at.put(step.memo, 1, forget);
    at.put(step.memo, 2, fresh);
    at.put(step.memo, 3, output);
    at.put(step.memo, kC, c);
    at.put(step.c, 0, c);
  }

  // A pass of its own, since one long chain of operations would leave the processor waiting.
  static TNR_INLINE void finish(const CellStep& step, Units at) {
    const Floats squashed = hyperbolic_tangent(at.get(step.c));
    const Floats h = at.get(step.memo, 3) * squashed;
    at.put(step.memo, 5, squashed);
    at.put(step.h, 0, h);
    at.put(step.y, 0, h);
  }

  static TNR_INLINE void run(const CellGradientStep& step, Units at) {
    const Floats input = at.get(step.memo, 0);
    const Floats forget = at.get(step.memo, 1);
    const Floats fresh = at.get(step.memo, 2);
    const Floats output = at.get(step.memo, 3);
    const Floats squashed = at.get(step.memo, 5);
    const Floats c_before = at.get(step.c_before);
    const Floats passed = (at.get(step.dh) + at.get(step.dy)) * output;
    const Floats dc = multiply_add(passed, 1.F - squashed * squashed, at.get(step.dc));
    at.put(step.sums, 0, dc * input * fresh * (1.F - input));
    at.put(step.sums, 1, dc * forget * c_before * (1.F - forget));
    at.put(step.sums, 2, dc * input * (1.F - fresh * fresh));
    at.put(step.sums, 3, passed * squashed * (1.F - output));
    at.put(step.dc, 0, dc * forget);
  }
};

// The sums are a, then b. The memo keeps the three gates in place of a, and b.
struct GruCell {
  static constexpr int kMemo = 6;

  static TNR_INLINE void run(const CellStep& step, Units at) {
    const Floats reset = gate_sigmoid(at.get(step.memo, 0) + at.get(step.memo, 3));
    const Floats update = gate_sigmoid(at.get(step.memo, 1) + at.get(step.memo, 4));
    const Floats fresh =
        hyperbolic_tangent(multiply_add(reset, at.get(step.memo, 5), at.get(step.memo, 2)));
    const Floats h = multiply_add(update, at.get(step.h) - fresh, fresh);
    at.put(step.memo, 0, reset);
    at.put(step.memo, 1, update);
    at.put(step.memo, 2, fresh);
    at.put(step.h, 0, h);
    at.put(step.y, 0, h);
  }

  static TNR_INLINE void run(const CellGradientStep& step, Units at) {
    const Floats reset = at.get(step.memo, 0);
    const Floats update = at.get(step.memo, 1);
    const Floats fresh = at.get(step.memo, 2);
    const Floats dh = at.get(step.dh) + at.get(step.dy);
    const Floats replaced = dh * (1.F - update);
    const Floats for_fresh = replaced * (1.F - fresh * fresh);
    const Floats for_reset = for_fresh * reset * at.get(step.memo, 5) * (1.F - reset);
    const Floats for_update = replaced * update * (at.get(step.h_before) - fresh);
    at.put(step.sums, 0, for_reset);
    at.put(step.sums, 1, for_update);
    at.put(step.sums, 2, for_fresh);
    at.put(step.sums, 3, for_reset);
    at.put(step.sums, 4, for_update);
    at.put(step.sums, 5, for_fresh * reset);
    at.put(step.dh, 0, dh * update);
  }
};

template <bool kRectifies>
struct PlainCell {
  static constexpr int kMemo = 1;

  static TNR_INLINE void run(const CellStep& step, Units at) {
    const Floats h = kRectifies ? relu(at.get(step.memo)) : hyperbolic_tangent(at.get(step.memo));
    at.put(step.h, 0, h);
    at.put(step.y, 0, h);
  }

  static TNR_INLINE void run(const CellGradientStep& step, Units at) {
    const Floats h = at.get(step.y);
    const Floats dh = at.get(step.dh) + at.get(step.dy);
    at.put(step.sums, 0, kRectifies ? (h > 0.F ? dh : Floats{}) : dh * (1.F - h * h));
  }
};

template <class Cell, class Step>
void run_cell(const Step step, int64_t units, NextRow next) {
  constexpr int kLine = 64 / sizeof(float);
  const int64_t whole = units / kFloats * kFloats;
  for (int64_t first = 0; first < whole; first += kFloats) {
#pragma GCC unroll 6
    for (int i = 0; i < Cell::kMemo * kFloats; i += kLine) {
      __builtin_prefetch(step.memo + next.memo + first * Cell::kMemo + i);
    }
    prefetch(step, next.y + first);
    Cell::run(step, {units, first, kFloats});
  }
  if (whole < units) Cell::run(step, {units, whole, units - whole});
  if constexpr (std::is_same_v<Cell, LstmCell> && std::is_same_v<Step, CellStep>) {
    for (int64_t i = 0; i < whole; i += kFloats) Cell::finish(step, {units, i, kFloats});
    if (whole < units) Cell::finish(step, {units, whole, units - whole});
  }
}

struct CellRules {
  int memo;          // numbers for each unit
  bool splits_sums;  // a and b are kept apart, and dh also passes the products by
  void (*forward)(CellStep, int64_t units, NextRow);
  void (*backward)(CellGradientStep, int64_t units, NextRow);
};

template <class Cell>
constexpr CellRules rules_of() {
  static_assert(Cell::kMemo <= TNR_RECURRENT_MEMO);
  return {Cell::kMemo, std::is_same_v<Cell, GruCell>, run_cell<Cell, CellStep>,
          run_cell<Cell, CellGradientStep>};
}

// By tnr_cell.
constexpr CellRules kCellRules[] = {rules_of<LstmCell>(), rules_of<GruCell>(),
                                    rules_of<PlainCell<false>>(), rules_of<PlainCell<true>>()};

}  // namespace tnr::cpu::TNR_ISA

#endif
