#include "core/data_errors.h"
#include "cuda/launch/families.h"
#include "cuda/launchers.h"

namespace tnr::cuda {
namespace {

bool takes_float32(Context& /*context*/, const tnr_call& call) {
  return call.inputs[0].dtype == TNR_FLOAT32;
}

}  // namespace

void add_own_launchers(LauncherTable& table) {
  table[TNR_KERNEL_COPY] = {own::copy};
  table[TNR_KERNEL_FILL] = {own::fill};
  table[TNR_KERNEL_IOTA] = {own::iota};
  table[TNR_KERNEL_UNARY] = {own::unary};
  table[TNR_KERNEL_BINARY] = {own::binary};
  table[TNR_KERNEL_SELECT] = {own::select};
  table[TNR_KERNEL_REDUCE] = {own::reduce};
  table[TNR_KERNEL_ARG_REDUCE] = {own::arg_reduce};
  table[TNR_KERNEL_SCAN] = {own::scan};
  table[TNR_KERNEL_ARG_SORT] = {own::arg_sort};
  table[TNR_KERNEL_GATHER] = {own::gather};
  table[TNR_KERNEL_SCATTER] = {own::scatter};
  table[TNR_KERNEL_SOLVE] = {own::solve};
  table[TNR_KERNEL_CHOLESKY] = {own::cholesky};
  table[TNR_KERNEL_RANDOM] = {own::random};
  table[TNR_KERNEL_UNFOLD] = {own::unfold};
  table[TNR_KERNEL_FOLD] = {own::fold};
  table[TNR_KERNEL_MAX_POOL] = {own::pool, takes_float32};
  table[TNR_KERNEL_MAX_POOL_GRAD] = {own::max_pool_gradient, takes_float32};
  table[TNR_KERNEL_MEAN_POOL] = {own::pool, takes_float32};
  table[TNR_KERNEL_MEAN_POOL_GRAD] = {own::mean_pool_gradient, takes_float32};
  table[TNR_KERNEL_BATCH_NORM] = {own::normalize, takes_float32};
  table[TNR_KERNEL_BATCH_NORM_GRAD] = {own::normalize_gradient, takes_float32};
  table[TNR_KERNEL_LAYER_NORM] = {own::normalize, takes_float32};
  table[TNR_KERNEL_LAYER_NORM_GRAD] = {own::normalize_gradient, takes_float32};
  table[TNR_KERNEL_SOFTMAX] = {own::softmax, takes_float32};
  table[TNR_KERNEL_SOFTMAX_GRAD] = {own::softmax, takes_float32};
  table[TNR_KERNEL_CROSS_ENTROPY] = {own::cross_entropy, takes_float32};
  table[TNR_KERNEL_OPTIMIZER_STEP] = {own::optimizer_step, takes_float32};
  table[TNR_KERNEL_OPTIMIZER_STEPS] = {own::optimizer_step, takes_float32};
  table[TNR_KERNEL_PERIODIC] = {own::periodic, own::takes_periodic};
  table[TNR_KERNEL_PERIODIC_GRAD] = {own::periodic_gradient, own::takes_periodic};
  table[TNR_KERNEL_CHAIN] = {own::chain};
}

void raise_fault(const DeviceFault& fault) {
  static_assert(static_cast<int>(Fault::out_of_range) < kBadIndex);
  if (fault.kind == kBadIndex) refuse_index(fault.value, fault.limit);
  if (fault.kind == kBadClass) refuse_class(fault.value, fault.limit);
  if (fault.kind == kNotFinite) refuse_not_finite();
  if (fault.kind == kSingular) refuse_singular();
  if (fault.kind == kNotDefinite) refuse_not_definite();
  fail(ErrorKind::data, {describe_fault(static_cast<Fault>(fault.kind))});
}

}  // namespace tnr::cuda
