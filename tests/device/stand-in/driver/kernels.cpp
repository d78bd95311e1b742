// Modules and launches.
#include <cstddef>
#include <cstring>

#include "common/baked.h"
#include "common/cubin.h"
#include "driver/execution.h"
#include "driver/state.h"
#include "driver/threads.h"

struct CUmod_st {
  CUcontext context = nullptr;
  void* library = nullptr;
  std::map<std::string, CUfunction> functions{};
};

struct CUfunc_st {
  CUcontext context = nullptr;
  stand_in::Machine* machine = nullptr;
  const stand_in::Entry* entry = nullptr;
};

namespace stand_in {
namespace {

std::string_view object_in_cubin(const void* image, const Card& card) {
  require(image != nullptr, kBadValue, "the image is null");
  require(std::memcmp(image, &kCubinMagic, sizeof kCubinMagic) == 0, CUDA_ERROR_INVALID_IMAGE,
          "the image is not from the stand-in's NVRTC");
  CubinHeader header{};
  std::memcpy(&header, image, sizeof header);
  const std::string_view object(static_cast<const char*>(image) + sizeof header, header.size);
  require(checksum_of(object) == header.checksum, CUDA_ERROR_INVALID_IMAGE, "the image is damaged");
  require(header.cuda_major <= driver_version() / 1000, CUDA_ERROR_INVALID_IMAGE,
          "the image is for a newer CUDA than the driver");
  require(
      header.architecture / 10 == card.capability / 10 && header.architecture <= card.capability,
      CUDA_ERROR_NO_BINARY_FOR_GPU, "the image is for an architecture that the card cannot run");
  return object;
}

void* open_object(std::string_view object) {
  // Kernels link to nothing, which is quicker, and so take their maths from the global scope.
  dlopen("libm.so.6", RTLD_NOW | RTLD_GLOBAL);
  // The loader knows a library by its name, so no name may be used twice.
  std::string path = std::string(kBaked.folder) + "/cache/module-" +
                     std::to_string(++counter("modules")) + "-XXXXXX";
  const int file = mkstemp(path.data());
  require(file >= 0, CUDA_ERROR_OPERATING_SYSTEM, "the stand-in's cache folder is not writable");
  const bool whole =
      write(file, object.data(), object.size()) == static_cast<ssize_t>(object.size());
  close(file);
  void* library = whole ? dlopen(path.c_str(), RTLD_NOW) : nullptr;
  unlink(path.c_str());
  require(whole, CUDA_ERROR_OPERATING_SYSTEM, "the stand-in's cache folder is full");
  if (library == nullptr) throw Refusal{CUDA_ERROR_INVALID_IMAGE, dlerror()};
  return library;
}

void check_limits(const Launch& launch, unsigned shared_bytes) {
  const auto within = [](Index size, Index most) {
    return size.x >= 1 && size.y >= 1 && size.z >= 1 && size.x <= most.x && size.y <= most.y &&
           size.z <= most.z;
  };
  require(within(launch.grid, {0x7fffffff, 65535, 65535}), kBadValue,
          "the grid is empty or too large");
  require(within(launch.block, {1024, 1024, 64}), kBadValue, "the block is empty or too large");
  require(launch.block.x * launch.block.y * launch.block.z <= launch.entry->max_threads, kBadValue,
          "the block has more threads than the kernel allows");
  require(shared_bytes == 0, kBadValue, "dynamic shared memory is not modelled");
}

// The copy of a launch's parameters that CUDA takes before the call returns.
class Parameters {
 public:
  Parameters(const Entry& entry, void* const* values) {
    size_t total = 0;
    for (int i = 0; entry.sizes[i] != 0; ++i) {
      require(values != nullptr && values[i] != nullptr, kBadValue, "a parameter is missing");
      total += entry.sizes[i];
      require(total <= 4096, kBadValue, "the parameters take more than 4096 bytes");
      auto& copy = copies_.emplace_back(entry.sizes[i] / sizeof(std::max_align_t) + 1);
      std::memcpy(copy.data(), values[i], entry.sizes[i]);
    }
  }

  void run(const Launch& launch) {
    void* pointers[kMaxParameters] = {};
    for (size_t i = 0; i < copies_.size(); ++i) pointers[i] = copies_[i].data();
    run_grid(launch, pointers);
  }

 private:
  std::vector<std::vector<std::max_align_t>> copies_;
};

void run_kernel(const CUfunc_st& function, const Launch& launch, Parameters& parameters) {
  if (function.entry == nullptr) device_fault(CUDA_ERROR_LAUNCH_FAILED, "its module is unloaded");
  const int fatal_after = number_setting("FATAL_AFTER", -1);
  if (fatal_after >= 0 && counter("kernels_run") >= fatal_after) {
    device_fault(CUDA_ERROR_ILLEGAL_ADDRESS, "the fault that TNR_STAND_IN_FATAL_AFTER asks for");
  }
  ++counter("kernels_run");
  if (!made_wrong("kernel")) parameters.run(launch);
}

}  // namespace
}  // namespace stand_in

using namespace stand_in;

CUresult cuModuleLoadData(CUmodule* module, const void* image) {
  return in_context(__func__, [&](CUctx_st& context) {
    forbid_in_strict_capture(context);
    void* library = open_object(object_in_cubin(image, *context.card));
    give(module, Handles<CUmod_st>::all().add({&context, library}), kBadValue);
  });
}

CUresult cuModuleUnload(CUmodule handle) {
  return in_context(__func__, [&](CUctx_st& context) {
    const CUmod_st& module = object_in(context, handle);
    run_everything(context);
    for (const auto& [name, function] : module.functions)
      Handles<CUfunc_st>::all().remove(function);
    dlclose(module.library);
    Handles<CUmod_st>::all().remove(handle);
  });
}

CUresult cuModuleGetFunction(CUfunction* result, CUmodule handle, const char* name) {
  return in_context(__func__, [&](CUctx_st& context) {
    CUmod_st& module = object_in(context, handle);
    require(name != nullptr, kBadValue, "the name is null");
    const auto symbol = [&](const std::string& end) {
      return dlsym(module.library, ("tnr_stand_in_" + end).c_str());
    };
    const auto* entry = static_cast<const Entry*>(symbol(std::string("entry_") + name));
    require(entry != nullptr, CUDA_ERROR_NOT_FOUND, "the module has no such kernel");
    CUfunction& function = module.functions[name];
    if (function == nullptr) {
      function = Handles<CUfunc_st>::all().add(
          {&context, static_cast<Machine*>(symbol("machine")), entry});
    }
    give(result, function, kBadValue);
  });
}

CUresult cuLaunchKernel(CUfunction handle, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                        CUstream stream, void** values, void** extra) {
  return in_context(__func__, [&](CUctx_st& context) {
    const CUfunc_st& function = object_in(context, handle);
    const std::string order = setting("ORDER", "forward");
    require(order == "forward" || order == "reverse", kBadValue, "TNR_STAND_IN_ORDER is unknown");
    require(extra == nullptr, kBadValue, "extra options are not modelled");
    const Launch launch{function.machine,
                        function.entry,
                        {grid_x, grid_y, grid_z},
                        {block_x, block_y, block_z},
                        order == "reverse"};
    check_limits(launch, shared_bytes);
    auto run = [handle, launch, parameters = Parameters(*function.entry, values)]() mutable {
      run_kernel(*handle, launch, parameters);
    };
    enqueue(stream_in(context, stream), {function.entry->text, std::move(run)});
    ++counter("launches");
  });
}
