#ifndef TNR_CUDA_CONTEXT_H
#define TNR_CUDA_CONTEXT_H

#include <tnr/backend.h>

#include <array>
#include <memory>
#include <string>

#include "cuda/block_cache.h"
#include "cuda/kernel_library.h"
#include "cuda/kernels/fault.h"

namespace tnr::cuda {

class Cublas;
class Cudnn;

struct Extent {
  unsigned x = 1, y = 1, z = 1;
};

// Where inputs may be rounded to TF32, by the values of the option "tf32". The last is for the
// convolutions of a training step alone.
enum class Tf32 { nowhere, everywhere, training };

struct Settings {
  Tf32 tf32 = Tf32::training;
  bool cudnn = true;
  bool wide_indices = false;  // 64-bit indices at any size, so that tests reach them
  int64_t workspace_limit = int64_t{1} << 30;
};

// One card and one stream: what a kernel's launcher works with. Nothing here waits for the card,
// so a launcher can be captured in a graph. Launchers report faults by throwing tnr::Error.
class Context {
 public:
  // With a `main` context, it shares that one's kernels and its record of faults.
  explicit Context(Card& card, Context* main = nullptr);
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  ~Context();

  // Queues `void tnr::cuda::<function>(const Arguments&)`, a device function that a file in
  // cuda/kernels defines. Shared memory is static.
  template <class Arguments>
  void launch(const KernelName& name, Extent grid, Extent block, const Arguments& arguments) {
    launch_bytes(name, grid, block, &arguments);
  }

  // Device memory for the work queued while the result lives.
  Block temporary(int64_t bytes) { return {blocks, static_cast<size_t>(bytes)}; }
  void zero(void* data, int64_t bytes);
  void copy_bytes(void* to, const void* from, int64_t bytes);

  // Where kernels note a fault in the data. It is read, and cleared, at the next wait.
  DeviceFault* fault() const { return static_cast<DeviceFault*>(fault_->data()); }
  int multiprocessors() const { return card.multiprocessors(); }

  // A library reports a card that has already failed as its own vague error. This asks the driver.
  void raise_earlier_failure();

  Cublas& cublas();
  // Null where there is no cuDNN, or it is switched off.
  Cudnn* cudnn();

  Card& card;
  Settings settings;
  Stream stream;
  BlockCache blocks;

 private:
  void launch_bytes(const KernelName& name, Extent grid, Extent block, const void* arguments);

  std::shared_ptr<KernelLibrary> kernels_;
  std::shared_ptr<Block> fault_;
  std::unique_ptr<Cublas> cublas_;
  std::unique_ptr<Cudnn> cudnn_;
};

struct Launcher {
  void (*run)(Context& context, const tnr_call& call) = nullptr;
  bool (*accepts)(Context& context, const tnr_call& call) = nullptr;  // null takes every call
};

using LauncherTable = std::array<Launcher, TNR_KERNEL_LIMIT>;

}  // namespace tnr::cuda

#endif
