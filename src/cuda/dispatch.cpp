#include "cuda/dispatch.h"

#include "core/error.h"
#include "cuda/launchers.h"
#include "cuda/vendor/cudnn.h"

namespace tnr::cuda {
namespace {

struct Tables {
  Tables() {
    add_own_launchers(own);
    add_cublas_launchers(own);
    add_cudnn_launchers(cudnn);
  }
  LauncherTable own, cudnn;
};

const Tables& tables() {
  static const Tables instance;
  return instance;
}

Launcher find(const LauncherTable& table, int32_t kernel) {
  return kernel >= 0 && static_cast<size_t>(kernel) < table.size() ? table[kernel] : Launcher{};
}

bool takes(const Launcher& launcher, Context& context, const tnr_call& call) {
  return launcher.run != nullptr &&
         (launcher.accepts == nullptr || launcher.accepts(context, call));
}

}  // namespace

bool has_launcher(int32_t kernel) {
  return find(tables().own, kernel).run != nullptr || find(tables().cudnn, kernel).run != nullptr;
}

bool accepts_call(Context& context, const tnr_call& call) {
  return takes(find(tables().own, call.kernel), context, call) ||
         takes(find(tables().cudnn, call.kernel), context, call);
}

void run_call(Context& context, const tnr_call& call) {
  const Launcher own = find(tables().own, call.kernel);
  const Launcher cudnn = find(tables().cudnn, call.kernel);
  try {
    if (takes(cudnn, context, call)) return cudnn.run(context, call);
  } catch (const Unsupported&) {
    if (!takes(own, context, call)) throw;
  }
  if (!takes(own, context, call)) {
    fail(ErrorKind::device,
         {"The GPU's settings have changed since this work was planned.\nStart it again."});
  }
  own.run(context, call);
}

}  // namespace tnr::cuda
