#ifndef TNR_TRAIN_SHARED_BATCH_H
#define TNR_TRAIN_SHARED_BATCH_H

#include <tuple>

#include "ops/op.h"
#include "train/hooks.h"

namespace tnr {

// One process's part of a batch.
struct Share {
  // A batch that is not shared.
  Share(int64_t rows) : rows(rows) {}
  Share(int64_t rows, int64_t before, int64_t whole) : rows(rows), before(before), whole(whole) {}

  bool is_shared() const { return whole > 0; }
  bool is_idle() const { return is_shared() && rows == 0; }
  bool operator<(const Share& other) const {
    return std::tie(rows, before, whole) < std::tie(other.rows, other.before, other.whole);
  }

  int64_t rows;
  int64_t before = 0;  // the rows of the processes before this one
  int64_t whole = 0;   // the rows of all
};

using Shares = std::vector<Share>;

// Makes a graph over one process's rows give what the whole batch would. Every process makes the
// same sums in the same order. So an idle one builds the graph for one row, and then keeps only
// the sums, to which it adds zeros.
class SharedBatch {
 public:
  // `anchor` is any symbol.
  SharedBatch(const Hooks& hooks, const Share& share, Value anchor);
  SharedBatch(const SharedBatch&) = delete;
  SharedBatch& operator=(const SharedBatch&) = delete;

  // Those that the graph is built for.
  int64_t rows() const { return share_.rows; }
  // From an extent that grows with the rows, to the whole batch's.
  int64_t whole_extent(int64_t extent) const { return extent / share_.rows * share_.whole; }

  Value sum(const Value& x) const;
  // A node of the network that reduces over the observations, as a loss may; else nothing.
  Values across_rows(const Node& original, const Values& operands) const;
  // This process's part of the whole batch's draw. `original` is the shape in the network.
  Value uniform(const Type& type, const Shape& original, const Value& key, int stream) const;
  // What is `wanted`, followed by the sums that it or the `others` depend on.
  Values with_sums(Values wanted, const Values& others) const;

 private:
  struct SumOp : Op {
    HostCall call;
  };

  Value among_zeros(const Value& x, int axis) const;

  Share share_;
  bool is_idle_;
  Value anchor_;
  SumOp sum_;
};

}  // namespace tnr

#endif
