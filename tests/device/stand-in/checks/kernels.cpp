#include <nvrtc.h>

#include <cmath>

#include "checks/check.h"

namespace checks {
namespace {

constexpr const char* kKernels = R"(
#define t threadIdx.x
template <bool wait> void mirror(float* x) {
  __shared__ float tile[64];
  tile[t] = t;
  if (wait) __syncthreads();
  x[blockIdx.x * 64 + t] = tile[63 - t];
}
extern "C" __global__ void mirrored(float* x) { mirror<true>(x); }
extern "C" __global__ void unsynchronised(float* x) { mirror<false>(x); }
extern "C" __global__ void increment(float* x) { x[t] += 1; }
extern "C" __global__ void last_writer(float* x) { x[0] = blockIdx.x * blockDim.x + t; }
extern "C" __global__ void warp_sum(float* x) {
  double sum = t;
  for (int apart = 16; apart > 0; apart /= 2) sum += __shfl_down_sync(~0u, sum, apart);
  x[t] = __shfl_sync(~0u, sum, 0) + __popc(__ballot_sync(~0u, t % 4 == 0)) + sqrt(4.0f);
}
extern "C" __global__ void early_exit(float*) { if (t < 40) __syncthreads(); }
extern "C" __global__ void two_barriers(float*) { if (t < 32) __syncthreads(); else __syncthreads(); }
extern "C" __global__ void absent_lane(float* x) { if (t < 5) x[t] = __shfl_xor_sync(~0u, 1.0f, 1); }
extern "C" __global__ void underrun(float* x) { x[-1] = 0; }
extern "C" __global__ void misaligned(float* x) { x[0] = ((float4*)(x + 1))->x; }
extern "C" __global__ void shared_overrun(float*) { __shared__ float tile[32]; tile[t] = 0; }
extern "C" __global__ void divide(float* x) { x[0] = 7 / t; }
extern "C" __global__ void __launch_bounds__(32) bounded(float*) {}
)";

std::string compile_kernels() {
  nvrtcProgram program = nullptr;
  const char* option = "--gpu-architecture=sm_90";
  size_t size = 0;
  ok(nvrtcCreateProgram(&program, kKernels, "checks.cu", 0, nullptr, nullptr));
  ok(nvrtcCompileProgram(program, 1, &option));
  ok(nvrtcGetCUBINSize(program, &size));
  std::string cubin(size, '\0');
  ok(nvrtcGetCUBIN(program, cubin.data()));
  return cubin;
}

Floats result_of(const char* kernel, size_t count, unsigned blocks = 1) {
  const Gpu gpu;
  float* x = gpu.allocate(count);
  ok(gpu.launch(kernel, x, 64, blocks));
  return gpu.download(x, count);
}

// The error comes at the wait, not at the launch, and then it stays.
void expect_fault(const char* kernel, CUresult status, size_t count = 64, unsigned threads = 64) {
  const Gpu gpu;
  ok(gpu.launch(kernel, gpu.allocate(count), threads));
  expect(gpu.wait() == status);
  CUdeviceptr address = 0;
  expect(cuMemAlloc(&address, 4) == status);
}

constexpr CUresult kFailed = CUDA_ERROR_LAUNCH_FAILED;
constexpr CUresult kIllegal = CUDA_ERROR_ILLEGAL_ADDRESS;

// clang-format off
const Check kKernelChecks[] = {
  {"a barrier orders shared memory", "", [] { expect(result_of("mirrored", 64)[1] == 62); }},
  {"a missing barrier reads NaN in every block", "", [] {
    expect(std::isnan(result_of("unsynchronised", 128, 2)[65]));
  }},
  {"shuffles and ballots", "", [] { expect(result_of("warp_sum", 64)[40] == 1520 + 8 + 2); }},
  {"both orders", "", [] {
    expect(result_of("last_writer", 1, 2)[0] == 127);
    set("ORDER", "reverse");
    expect(result_of("last_writer", 1, 2)[0] == 0);
  }},
  {"an early exit", "exits while others wait", [] { expect_fault("early_exit", kFailed); }},
  {"two barriers", "another barrier", [] { expect_fault("two_barriers", kFailed); }},
  {"an absent lane", "exited lane", [] { expect_fault("absent_lane", kFailed); }},
  {"division by zero", "integer division", [] { expect_fault("divide", kFailed); }},
  {"a guard page", "no live allocation", [] { expect_fault("increment", kIllegal, 64, 65); }},
  {"the upper canary", "just outside", [] { expect_fault("mirrored", kIllegal, 63); }},
  {"the lower canary", "just outside", [] { expect_fault("underrun", kIllegal); }},
  {"a shared array", "outside its array", [] { expect_fault("shared_overrun", kIllegal); }},
  {"alignment", "misaligned", [] { expect_fault("misaligned", CUDA_ERROR_MISALIGNED_ADDRESS); }},
  {"launch limits", "more threads than the kernel allows", [] {
    const Gpu gpu;
    expect(gpu.launch("increment", nullptr, 1025) == CUDA_ERROR_INVALID_VALUE);
    expect(gpu.launch("increment", nullptr, 64, 0) == CUDA_ERROR_INVALID_VALUE);
    expect(gpu.launch("bounded", nullptr, 33) == CUDA_ERROR_INVALID_VALUE);
  }},
  {"another architecture", "cannot run", [] {
    set("CARDS", "8.6");
    expect(Gpu().launch("increment", nullptr) == CUDA_ERROR_NO_BINARY_FOR_GPU);
  }},
  {"a fatal error on request", "FATAL_AFTER", [] {
    set("FATAL_AFTER", "1");
    expect(result_of("mirrored", 64)[1] == 62);
    expect_fault("mirrored", kIllegal);
  }},
  {"a wrong kernel on request", "", [] {
    set("WRONG", "kernel");
    expect(std::isnan(result_of("mirrored", 64)[1]));
  }},
};
// clang-format on

}  // namespace

CUresult Gpu::launch(const char* kernel, float* data, unsigned threads, unsigned blocks) const {
  CUmodule module = nullptr;
  CUfunction function = nullptr;
  if (const CUresult status = cuModuleLoadData(&module, compile_kernels().data())) return status;
  ok(cuModuleGetFunction(&function, module, kernel));
  void* parameters[] = {&data};
  return cuLaunchKernel(function, blocks, 1, 1, threads, 1, 1, 0, stream, parameters, nullptr);
}

}  // namespace checks
