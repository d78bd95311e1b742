#include "device/gpu/problems.h"

#include "core/error.h"
#include "device/gpu/files.h"

namespace tnr::gpu {
namespace {

std::string capability_text(int capability) {
  return Version{capability / 10, capability % 10}.text();
}

std::string least_driver(int cuda) {
  if (cuda > kOldestCuda) return "580";
  return kWindows ? "527.41" : "525.60.13";
}

std::string path_variable() { return kWindows ? "PATH" : "LD_LIBRARY_PATH"; }

Problem driver_problem(const char* code, const std::string& path, std::string found,
                       std::string needed, std::string cause, std::string fix) {
  return {code,          "driver", path, std::move(found), std::move(needed), std::move(cause),
          std::move(fix)};
}

Problem driver_mismatch(const Copy& driver, int status) {
  const std::string folder = folder_of(driver.path);
  const std::string first =
      ends_with(folder, "/compat")
          ? join({"Take ", folder, " out of ", path_variable(), ", then restart R."})
          : "Restart the computer, which finishes a driver update.";
  return driver_problem(
      code::kDriverMismatch, driver.path, join({"error ", status}),
      "a library and a kernel module from one driver",
      join({"The driver's library, ", driver.path,
            ", does not match the driver that is running (error ", status, ")."}),
      join({first, "\nIf that does not help, replace the driver.\n", kInstallSteps}));
}

}  // namespace

std::string describe_card(const Card& card, size_t index) {
  return join({"cuda:", index, " (", card.name, ", compute capability ",
               capability_text(card.capability), ")"});
}

Problem problem::driver_missing() {
  const bool is_served = !this_architecture().empty();
  const char* container =
      kWindows
          ? ""
          : "\nIn a container, start it with access to the GPU instead: docker run --gpus all.";
  return driver_problem(
      code::kDriverMissing, "", "none", join({"driver ", least_driver(kOldestCuda), " or later"}),
      "No NVIDIA driver was found.",
      is_served
          ? join({"If this computer has no NVIDIA GPU, there is nothing to fix.\n", kInstallSteps,
                  container})
          : "There is nothing to fix: NVIDIA makes no CUDA driver for this kind of computer.");
}

Problem problem::driver_stub(const std::string& path) {
  return driver_problem(
      code::kDriverStub, path, "a stub", "the real driver",
      join({path, " is a stub for building programs, not a driver, and no real driver was found."}),
      join({"Take ", folder_of(path), " out of ", path_variable(), ", then restart R.\n",
            kInstallSteps}));
}

Problem problem::driver_too_old(const Copy& driver, int cuda) {
  const std::string found = "CUDA " + driver.version_text();
  const std::string other_way =
      driver.version.major < kOldestCuda
          ? ""
          : join({"\nOr keep this driver, and install the CUDA Toolkit ", driver.version.major,
                  " from https://developer.nvidia.com/cuda-toolkit-archive."});
  return driver_problem(code::kDriverTooOld, driver.path, found,
                        join({"CUDA ", cuda, " (driver ", least_driver(cuda), " or later)"}),
                        join({"NVIDIA's driver is too old: it serves ", found,
                              ", and the libraries need CUDA ", cuda, "."}),
                        join({"Update the driver to version ", least_driver(cuda), " or later.\n",
                              kInstallSteps, other_way}));
}

Problem problem::driver_refuses(const Copy& driver, int status) {
  constexpr int kStub = 34, kNoDevice = 100, kMismatch = 803, kNoCompatibility = 804;
  if (status == kStub) return driver_stub(driver.path);
  if (status == kNoDevice) return no_device(driver);
  if (status == kMismatch || status == kNoCompatibility) return driver_mismatch(driver, status);
  const char* reload = kWindows ? ""
                                : "\nOr, as after a suspend, close what uses the GPU and run in a "
                                  "terminal: sudo rmmod nvidia_uvm && sudo modprobe nvidia_uvm";
  return driver_problem(code::kDriverCannotStart, driver.path, join({"error ", status}),
                        "a driver that starts",
                        join({"NVIDIA's driver cannot start (error ", status, ")."}),
                        join({"Restart the computer.", reload}));
}

Problem problem::no_device(const Copy& driver) {
  const bool is_set = has_variable("CUDA_VISIBLE_DEVICES");
  const std::string setting =
      is_set ? join({", and CUDA_VISIBLE_DEVICES is \"", variable("CUDA_VISIBLE_DEVICES"), "\""})
             : "";
  const char* first = is_set ? "CUDA_VISIBLE_DEVICES can hide a GPU. To remove it, run in R: "
                               "Sys.unsetenv(\"CUDA_VISIBLE_DEVICES\")"
                             : "Check that this computer has an NVIDIA GPU and that it is switched "
                               "on, then restart the computer.";
  return driver_problem(
      code::kNoDevice, driver.path, "no GPU", "an NVIDIA GPU",
      join({"NVIDIA's driver sees no GPU", setting, "."}),
      join({first, "\nOn a cluster or in a container, ask for a GPU when you start the job."}));
}

Problem problem::driver_off_path(const std::string& driver) {
  // cuDNN asks for the name without a number, which some drivers come without.
  const bool has_name = file_info(folder_of(driver) + "/libcuda.so").is_file;
  const std::string folder = has_name ? folder_of(driver) : "$HOME/cuda-driver";
  const std::string link =
      has_name ? ""
               : join({"Give it that name. Run in a terminal: mkdir -p \"", folder,
                       "\" && ln -sf \"", driver, "\" \"", folder, "/libcuda.so\"\n"});
  return {
      code::kDriverOffPath,
      "cudnn",
      driver,
      has_name ? "not on the library path" : file_name_of(driver),
      "libcuda.so",
      has_name ? join({"cuDNN cannot find the driver, which is in ", folder, "."})
               : join({"cuDNN looks for the driver as libcuda.so, but it is only there as ", driver,
                       "."}),
      join({link, "Before you start R, run in the terminal: export LD_LIBRARY_PATH=\"", folder,
            ":$LD_LIBRARY_PATH\"\n",
            "Under WSL, keep the driver on the Windows side: do not install one inside Linux."})};
}

Problem problem::forked(const std::string& driver) {
  return driver_problem(
      code::kForked, driver, "a forked process", "a newly started process",
      "This process was forked, as by mclapply(), after the GPU had been started, "
      "and CUDA cannot work in it.",
      "Use a socket cluster, from parallel::makeCluster(), or device = \"cpu\".");
}

Problem problem::gpu_too_old(const Copy& copy, const Card& card, size_t index, int least) {
  const bool is_beyond_help = card.capability < 50;
  return {code::kGpuTooOld,
          copy.library,
          copy.path,
          "compute capability " + capability_text(card.capability),
          join({"compute capability ", capability_text(least), " or more"}),
          join({"The GPU ", describe_card(card, index), " is too old for ", title_of(copy.library),
                " ", copy.version_text(), ", which needs ", capability_text(least), "."}),
          is_beyond_help
              ? "No CUDA that tnr can use supports this GPU. Use the CPU, or a newer GPU."
              : join({"This GPU needs CUDA 12, with cuDNN 9.0 to 9.10.\n", kInstallSteps})};
}

Problem problem::gpu_too_new(const Copy& copy, const Card& card, size_t index) {
  const Version version = copy.best_version();
  const bool wants_12_8 =
      version.is_before(12, 8) && card.capability >= 100 && card.capability <= 120;
  const std::string needed =
      wants_12_8 ? "CUDA 12.8 or later"
                 : "a CUDA newer than " + Version{version.major, version.minor}.text();
  return {code::kGpuTooNew,
          copy.library,
          copy.path,
          copy.version_text(),
          needed,
          join({title_of(copy.library), " ", copy.version_text(), " is older than the GPU ",
                describe_card(card, index), "."}),
          join({"This GPU needs ", needed, ".\n", kInstallSteps})};
}

Problem problem::compiler_too_new(const Copy& nvrtc, const Copy& driver) {
  return {code::kCompilerTooNew,
          "driver",
          nvrtc.path,
          "CUDA " + driver.version_text(),
          "CUDA " + nvrtc.version_text(),
          join({"The compiler, NVRTC ", nvrtc.version_text(),
                ", is newer than the driver, which serves CUDA ", driver.version_text(),
                " and refuses its code (error 222)."}),
          join({"Update the driver.\n", kInstallSteps})};
}

}  // namespace tnr::gpu
