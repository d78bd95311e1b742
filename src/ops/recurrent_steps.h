// The recurrent kernels of kernels.h, step by step from other operators.
#ifndef TNR_OPS_RECURRENT_STEPS_H
#define TNR_OPS_RECURRENT_STEPS_H

#include "ops/op.h"

namespace tnr {

// The attribute "cell".
tnr_cell cell_of(const Call& call);

inline int gate_count(tnr_cell cell) {
  return cell == TNR_CELL_LSTM ? 4 : cell == TNR_CELL_GRU ? 3 : 1;
}

inline int state_parts(tnr_cell cell) { return cell == TNR_CELL_LSTM ? 2 : 1; }

// Its memo is one zero, broadcast.
Values recurrent_by_steps(const Call& call);
// It does not read the memo, so it can be differentiated, and can follow any back end's kernel.
Values recurrent_grad_by_steps(const Call& call);

}  // namespace tnr

#endif
