// The problems that the doctor can name. Programs match on these codes, so they never change.
// Each comment says which file is the problem's `path`. Its `library` is "driver", "nvrtc",
// "cublas", "cudnn", "nccl" or "tnr"; a problem of "cudnn" or "nccl" leaves the GPU usable.
#ifndef TNR_DEVICE_GPU_CODES_H
#define TNR_DEVICE_GPU_CODES_H

namespace tnr::gpu::code {

// The driver's file, where there is one.
constexpr const char* kDriverMissing = "driver_missing";
constexpr const char* kDriverStub = "driver_stub";
constexpr const char* kDriverTooOld = "driver_too_old";
constexpr const char* kDriverMismatch = "driver_mismatch";  // errors 803 and 804
constexpr const char* kNoDevice = "no_device";
constexpr const char* kDriverCannotStart = "driver_cannot_start";
constexpr const char* kDriverOffPath = "driver_off_path";  // cuDNN cannot find it, as under WSL
constexpr const char* kForked = "forked";

// The library's main file.
constexpr const char* kGpuTooOld = "gpu_too_old";
constexpr const char* kGpuTooNew = "gpu_too_new";
constexpr const char* kCompilerTooNew = "compiler_too_new";  // error 222
constexpr const char* kCudaUnsupported = "cuda_unsupported";
constexpr const char* kCudaMixed = "cuda_mixed";
constexpr const char* kCudnnVersion = "cudnn_version";
constexpr const char* kCudnnOtherCuda = "cudnn_other_cuda";
constexpr const char* kCudnnPartsMissing = "cudnn_parts_missing";
constexpr const char* kCudnnEnginesMissing = "cudnn_engines_missing";
constexpr const char* kNcclVersion = "nccl_version";
constexpr const char* kNcclTooNew = "nccl_too_new";  // for a CUDA that the driver does not serve
constexpr const char* kCublasLtMissing = "cublaslt_missing";
constexpr const char* kBuiltinsMissing = "nvrtc_builtins_missing";
constexpr const char* kEntryPointsMissing = "entry_points_missing";
constexpr const char* kSelfTestFailed = "self_test_failed";
constexpr const char* kCardBusy = "card_busy";  // its test found the card full or taken

// No file.
constexpr const char* kLibraryMissing = "library_missing";  // cuBLAS or NVRTC
constexpr const char* kCudnnMissing = "cudnn_missing";
constexpr const char* kBuiltWithoutCuda = "built_without_cuda";

// The one file that is at fault, which may be a part or a companion.
constexpr const char* kCudnnPartsMixed = "cudnn_parts_mixed";
constexpr const char* kCublasLtMismatch = "cublaslt_mismatch";
constexpr const char* kAlreadyLoaded = "already_loaded";
constexpr const char* kFileDamaged = "file_damaged";
constexpr const char* kWrongArchitecture = "wrong_architecture";
constexpr const char* kDependencyMissing = "dependency_missing";
constexpr const char* kImportMissing = "import_missing";  // Windows' error 127
constexpr const char* kLoadFailed = "load_failed";
constexpr const char* kProbeCrashed = "probe_crashed";  // a signal, or an early exit
constexpr const char* kProbeHung = "probe_hung";

// tnr's own backends/tnr_cuda.so or backends/tnr_probe (.dll and .exe on Windows).
constexpr const char* kBackendMissing = "backend_missing";
constexpr const char* kBackendStale = "backend_stale";

}  // namespace tnr::gpu::code

#endif
