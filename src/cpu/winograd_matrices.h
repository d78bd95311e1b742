// Winograd's minimal filtering, built from its interpolation points while compiling.
//
// Along one axis, a tile of outputs is y = Y' ((X x) * (W w)), with one product for each point.
// The sum of (X x) * (W w) * (Y dy) treats its three operands alike, so the same matrices give
// the gradients: dx = X' ((Y dy) * (W w)) and dw = W' ((X x) * (Y dy)).
#ifndef TNR_CPU_WINOGRAD_MATRICES_H
#define TNR_CPU_WINOGRAD_MATRICES_H

namespace tnr::cpu {

constexpr int kMostWinogradSpan = 6;

struct SmallMatrix {
  int rows;
  int columns;
  float at[kMostWinogradSpan][kMostWinogradSpan];
};

// The last of the `span` points is infinity. These five lose less than 0, +-1 and +-2 do, and
// their powers are exact in a float.
constexpr double winograd_point(int span, int index) {
  constexpr double kThree[] = {0, 1, -1};
  constexpr double kFive[] = {0, 0.625, -0.625, 1.5, -1.5};
  return span == 4 ? kThree[index] : kFive[index];
}

// X. Row i holds the polynomial that is zero at the other finite points.
constexpr SmallMatrix winograd_inputs(int span) {
  SmallMatrix matrix{span, span, {}};
  for (int i = 0; i < span; ++i) {
    float* terms = matrix.at[i];
    terms[0] = 1;
    for (int other = 0; other < span - 1; ++other) {
      if (other == i) continue;
      const auto root = static_cast<float>(winograd_point(span, other));
      for (int j = span - 1; j >= 0; --j) terms[j] = (j > 0 ? terms[j - 1] : 0) - root * terms[j];
    }
  }
  return matrix;
}

// Y, which holds the points' powers; or W, in which they are divided by X's polynomials there.
constexpr SmallMatrix winograd_powers(int span, int columns, bool divided) {
  SmallMatrix matrix{span, columns, {}};
  for (int i = 0; i < span - 1; ++i) {
    const double point = winograd_point(span, i);
    double term = 1;
    for (int other = 0; divided && other < span - 1; ++other) {
      if (other != i) term /= point - winograd_point(span, other);
    }
    for (int j = 0; j < columns; ++j, term *= point) matrix.at[i][j] = static_cast<float>(term);
  }
  matrix.at[span - 1][columns - 1] = 1;
  return matrix;
}

template <int Span>
inline constexpr SmallMatrix kWinogradX = winograd_inputs(Span);
template <int Span, int Tile>
inline constexpr SmallMatrix kWinogradY = winograd_powers(Span, Tile, false);
template <int Span, int Size>
inline constexpr SmallMatrix kWinogradW = winograd_powers(Span, Size, true);

}  // namespace tnr::cpu

#endif
