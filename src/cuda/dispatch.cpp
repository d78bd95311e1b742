#include "cuda/dispatch.h"

#include "core/error.h"
#include "cuda/launchers.h"
#include "cuda/vendor/cudnn.h"

namespace tnr::cuda {
namespace {

Launcher find(int32_t kernel) {
  static const LauncherTable table = [] {
    LauncherTable all{};
    add_own_launchers(all);
    add_cublas_launchers(all);
    add_cudnn_launchers(all);
    return all;
  }();
  return kernel >= 0 && static_cast<size_t>(kernel) < table.size() ? table[kernel] : Launcher{};
}

}  // namespace

bool has_launcher(int32_t kernel) { return find(kernel).run != nullptr; }

bool accepts_call(Context& context, const tnr_call& call) {
  const Launcher launcher = find(call.kernel);
  return launcher.run != nullptr &&
         (launcher.accepts == nullptr || launcher.accepts(context, call));
}

void run_call(Context& context, const tnr_call& call) {
  if (accepts_call(context, call)) return find(call.kernel).run(context, call);
  const Cudnn* cudnn = context.cudnn();
  if (cudnn != nullptr && !cudnn->last_refusal.empty())
    fail(ErrorKind::device, {cudnn->last_refusal});
  fail(ErrorKind::device,
       {"The GPU's settings have changed since this work was planned.\nStart it again."});
}

}  // namespace tnr::cuda
