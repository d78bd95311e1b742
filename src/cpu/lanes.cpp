// Kernels that work on each lane along one axis.
#include <algorithm>
#include <utility>

#include "core/element_functions.h"
#include "core/interruption.h"
#include "cpu/element_types.h"
#include "cpu/general_kernels.h"

namespace tnr::cpu::general {
namespace {

// One lane is one task, however long it is.
void allow_interrupt(int64_t step) {
  if ((step & 0xffff) == 0xffff) interruption_point();
}

struct Lane {
  char* x;
  char* y;
  int64_t x_step;
  int64_t y_step;
  int64_t length;
  int y_dtype;
  int function;

  template <class T>
  T input(int64_t place) const {
    allow_interrupt(place);
    return element_at<T>(x + place * x_step);
  }

  void put_index(int64_t place, int64_t index) const {
    if (y_dtype == TNR_INT32) {
      element_at<int32_t>(y + place * y_step) = static_cast<int32_t>(index);
    } else {
      element_at<int64_t>(y + place * y_step) = index;
    }
  }
};

using LaneFunction = void (*)(const Lane& lane, Scratch& scratch);

void for_each_lane(Context& context, const tnr_call& call, double cost, LaneFunction function) {
  const auto& params = params_of<tnr_axis_params>(call);
  const tnr_view& x = call.inputs[0];
  const tnr_view& y = call.outputs[0];
  const Lane model{nullptr,
                   nullptr,
                   x.strides[params.axis] * element_size(x.dtype),
                   y.strides[params.axis] * element_size(y.dtype),
                   x.shape[params.axis],
                   y.dtype,
                   params.function};
  StridedLoop loop({&x, &y}, ~(1U << params.axis));
  loop.cut(ceil_divide(4096, model.length), 1);
  loop.share(context, cost * static_cast<double>(model.length), [&](const Tile& tile, int thread) {
    Lane lane = model;
    for (int64_t i = 0; i < tile.width; ++i) {
      lane.x = tile.planes[0].at(0, i);
      lane.y = tile.planes[1].at(0, i);
      function(lane, context.local[thread]);
    }
  });
}

template <class T>
void find_extreme(const Lane& lane, Scratch& /*scratch*/) {
  int64_t best = 0;
  T extreme = lane.input<T>(0);
  for (int64_t i = 1; i < lane.length; ++i) {
    const T value = lane.input<T>(i);
    const bool beyond = lane.function == TNR_REDUCE_MIN ? value < extreme : value > extreme;
    if (beyond || (extreme != extreme && value == value)) {
      best = i;
      extreme = value;
    }
  }
  lane.put_index(0, best);
}

template <class T>
void scan_lane(const Lane& lane, Scratch& /*scratch*/) {
  const int reduction = lane.function;
  auto total = reduction_start<Total<T>>(reduction);
  Fault fault = Fault::none;
  for (int64_t i = 0; i < lane.length; ++i) {
    total = reduce_elements<Total<T>>(reduction, total, lane.input<T>(i), fault);
    element_at<T>(lane.y + i * lane.y_step) = checked_cast<T>(total, fault);
  }
  check(fault);
}

struct Ranked {
  int64_t key;
  int64_t place;

  // Ties keep their order, without the memory that std::stable_sort allocates.
  bool operator<(const Ranked& other) const {
    return key != other.key ? key < other.key : place < other.place;
  }
};

template <class T>
void sort_lane(const Lane& lane, Scratch& scratch) {
  auto* items = scratch.get<Ranked>(lane.length);
  for (int64_t i = 0; i < lane.length; ++i) {
    items[i] = {sort_key(lane.input<T>(i), lane.function), i};
  }
  int64_t comparisons = 0;
  std::sort(items, items + lane.length, [&comparisons](const Ranked& a, const Ranked& b) {
    allow_interrupt(++comparisons);
    return a < b;
  });
  for (int64_t i = 0; i < lane.length; ++i) lane.put_index(i, items[i].place);
}

}  // namespace

void arg_reduce(Context& context, const tnr_call& call) {
  const auto choose = [](auto type) { return &find_extreme<decltype(type)>; };
  for_each_lane(context, call, 1, with_type(call.inputs[0].dtype, choose));
}

void scan(Context& context, const tnr_call& call) {
  const auto choose = [](auto type) { return &scan_lane<decltype(type)>; };
  for_each_lane(context, call, 1.5, with_type(call.inputs[0].dtype, choose));
}

void arg_sort(Context& context, const tnr_call& call) {
  const auto choose = [](auto type) { return &sort_lane<decltype(type)>; };
  for_each_lane(context, call, 30, with_type(call.inputs[0].dtype, choose));
}

}  // namespace tnr::cpu::general
