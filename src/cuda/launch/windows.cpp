#include "cuda/kernels/windows.h"

#include "cuda/launch/catalogue.h"
#include "cuda/launch/families.h"
#include "cuda/launch/walk.h"

namespace tnr::cuda::own {
namespace {

// The geometry of one call. x is (n, space.., c), and y starts with (n, places..).
class Windows {
 public:
  Windows(Context& context, const tnr_call& call, const tnr_view& x, const tnr_view& y)
      : context_(context), wide_(is_wide(context, call)) {
    const auto& params = params_of<tnr_window_params>(call);
    const Divisor one = divisor_of(1);
    for (WindowAxis& axis : arguments_.axes) axis = {one, one, one, one, one, 0};
    for (int i = 0; i < params.rank; ++i) {
      arguments_.axes[TNR_MAX_SPATIAL_RANK - params.rank + i] = {
          divisor_of(x.shape[i + 1]),   divisor_of(y.shape[i + 1]),     divisor_of(params.size[i]),
          divisor_of(params.stride[i]), divisor_of(params.dilation[i]), params.padding[i]};
      // Positions in the padding can be large when no operand is.
      wide_ = wide_ || is_wide(context, x.shape[i + 1] + params.padding[i] +
                                            y.shape[i + 1] * params.stride[i] +
                                            params.size[i] * params.dilation[i]);
    }
    arguments_.channels = divisor_of(x.shape[x.rank - 1]);
    arguments_.fill = params.fill;
    arguments_.takes_mean =
        call.kernel == TNR_KERNEL_MEAN_POOL || call.kernel == TNR_KERNEL_MEAN_POOL_GRAD;
  }

  void launch(Kernel kernel, const tnr_view& from, const tnr_view& to, void* winners = nullptr) {
    arguments_.count = element_count(to);
    arguments_.from = from.data;
    arguments_.to = to.data;
    arguments_.winners = winners;
    launch_items(context_, kernel_name(kernel, to.dtype, wide_), arguments_.count, arguments_);
  }

  int64_t index_bytes() const { return wide_ ? 8 : 4; }

 private:
  Context& context_;
  bool wide_;
  WindowArguments arguments_{};
};

void launch_forward(Context& context, const tnr_call& call, Kernel kernel) {
  const tnr_view& x = call.inputs[0];
  const tnr_view& y = call.outputs[0];
  Windows(context, call, x, y).launch(kernel, x, y);
}

void launch_transposed(Context& context, const tnr_call& call, Kernel kernel) {
  const tnr_view& y = call.inputs[0];
  const tnr_view& x = call.outputs[0];
  Windows(context, call, x, y).launch(kernel, y, x);
}

}  // namespace

void unfold(Context& context, const tnr_call& call) {
  launch_forward(context, call, Kernel::unfold);
}

void fold(Context& context, const tnr_call& call) {
  launch_transposed(context, call, Kernel::fold);
}

void pool(Context& context, const tnr_call& call) { launch_forward(context, call, Kernel::pool); }

void mean_pool_gradient(Context& context, const tnr_call& call) {
  launch_transposed(context, call, Kernel::pool_gradient);
}

void max_pool_gradient(Context& context, const tnr_call& call) {
  const tnr_view& dy = call.inputs[0];
  const tnr_view& x = call.inputs[1];
  Windows windows(context, call, x, dy);
  const Block winners = context.temporary(element_count(dy) * windows.index_bytes());
  windows.launch(Kernel::pool, x, dy, winners.data());
  windows.launch(Kernel::pool_gradient, dy, call.outputs[0], winners.data());
}

}  // namespace tnr::cuda::own
