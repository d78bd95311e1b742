#include "device/gpu/problems.h"

#include "core/error.h"
#include "device/gpu/files.h"

namespace tnr::gpu {
namespace {

bool is_under_wsl() {
  return !variable("WSL_DISTRO_NAME").empty() || file_info("/usr/lib/wsl").is_folder;
}

std::string driver_steps() {
  if (kWindows) {
    return "Install the newest driver for your GPU from https://www.nvidia.com/drivers, then "
           "restart the computer.";
  }
  if (is_under_wsl()) {
    return "Install the newest driver from https://www.nvidia.com/drivers on the Windows side, not "
           "inside WSL, then restart the computer.";
  }
  return "Install NVIDIA's driver with your system's package manager (on Ubuntu: sudo "
         "ubuntu-drivers install), then restart the computer.";
}

std::string pointing_steps(const Problem& problem) {
  if (!variable("TNR_CUDA_PATH").empty()) {
    if (!problem.path.empty())
      return "Put the new copy in a folder that TNR_CUDA_PATH names, since tnr looks only there.";
    return "TNR_CUDA_PATH is set, so tnr looks there alone. Add the library's folder to it, or let "
           "tnr search by running in R: Sys.unsetenv(\"TNR_CUDA_PATH\")";
  }
  const char* server =
      variable("RSTUDIO_PROGRAM_MODE") == "server"
          ? "\nRStudio Server does not see a terminal's settings. An administrator can "
            "set rsession-ld-library-path in /etc/rstudio/rserver.conf instead."
          : "";
  return join({"If tnr still does not find it, give its folder in R: tnr_use_cuda(\"",
               kWindows ? "C:" : "", "/path/to/folder\")", server});
}

std::string install_steps(const Problem& problem, const Suitable& suitable) {
  const std::string& library = problem.library;
  if (library == "tnr") return "Restart R, then install tnr again.";
  if (library == "driver") return driver_steps();
  if (library == "nccl") {
    return join({"Only training on several GPUs uses NCCL, and is slower without it. Install NCCL ",
                 kNcclMajor, " for CUDA ", suitable.cuda,
                 " from https://developer.nvidia.com/nccl.\n", pointing_steps(problem)});
  }
  if (library != "cudnn") {
    return join({"Install the CUDA Toolkit ", suitable.cuda,
                 ", which holds cuBLAS and NVRTC, from ",
                 "https://developer.nvidia.com/cuda-toolkit-archive.\n", pointing_steps(problem)});
  }
  return join({"Install cuDNN ", suitable.has_old_card ? "9.10" : "9", " for CUDA ", suitable.cuda,
               " from https://developer.nvidia.com/cudnn-",
               suitable.has_old_card ? "archive" : "downloads", ".\n", pointing_steps(problem)});
}

// "cuDNN 9.1.0, at /usr/lib/libcudnn.so.9,"
std::string subject(const Copy& copy) {
  const std::string version = copy.version.known() ? " " + copy.version.text() : "";
  return join({title_of(copy.library), version, ", at ", copy.path, ","});
}

}  // namespace

void complete_fix(Problem& problem, const Suitable& suitable) {
  const size_t at = problem.fix.find(kInstallSteps);
  if (at == std::string::npos) return;
  problem.fix.replace(at, std::string_view(kInstallSteps).size(), install_steps(problem, suitable));
}

std::string needed_version(const std::string& library) {
  if (library == "driver") return join({"CUDA ", kOldestCuda, " or later"});
  if (library == "cudnn") return join({kCudnnMajor, ".x"});
  if (library == "nccl") return join({kNcclMajor, ".", kOldestNcclMinor, " or a later 2.x"});
  return join({kOldestCuda, ".x or ", kNewestCuda, ".x"});
}

Problem problem::not_found(const std::string& library) {
  const bool is_cudnn = library == "cudnn";
  const auto file = [&](int major) { return file_name_for({library, "", {major}}); };
  const std::string files =
      is_cudnn ? file(kCudnnMajor) : join({file(kOldestCuda), " or ", file(kNewestCuda)});
  return {is_cudnn ? code::kCudnnMissing : code::kLibraryMissing,
          library,
          "",
          "none",
          needed_version(library),
          join({title_of(library), " (", files, ") was not found in the folders searched",
                is_cudnn ? "; it speeds up image models and recurrent layers." : "."}),
          kInstallSteps};
}

Problem problem::wrong_version(const Copy& copy) {
  const std::string needed = needed_version(copy.library);
  const Version named = parse_file_name(copy.path).version;
  const bool is_renamed = named.known() && named.major != copy.best_version().major;
  return {copy.library == "cudnn"  ? code::kCudnnVersion
          : copy.library == "nccl" ? code::kNcclVersion
                                   : code::kCudaUnsupported,
          copy.library,
          copy.path,
          copy.version_text(),
          needed,
          join({title_of(copy.library), " at ", copy.path, " is version ", copy.version_text(),
                is_renamed ? " despite its name" : "", ", and tnr needs ", needed, "."}),
          join({kInstallSteps,
                "\nRenaming a file cannot work. The copy that you have can stay where it is."})};
}

Problem problem::cuda_mixed(const Copy& nvrtc, const Copy& cublas) {
  return {code::kCudaMixed,
          "nvrtc",
          nvrtc.path,
          nvrtc.version_text(),
          join({cublas.cuda, ".x"}),
          join({subject(nvrtc), " is from CUDA ", nvrtc.cuda, ", but ", subject(cublas),
                " is from CUDA ", cublas.cuda, "."}),
          join({"Both must come from one CUDA.\n", kInstallSteps})};
}

Problem problem::cudnn_other_cuda(const Copy& cudnn, int cuda) {
  return {code::kCudnnOtherCuda,
          "cudnn",
          cudnn.path,
          join({cudnn.version_text(), " for CUDA ", cudnn.cuda}),
          join({needed_version("cudnn"), " for CUDA ", cuda}),
          join({subject(cudnn), " was built for CUDA ", cudnn.cuda,
                ", but the other libraries are from CUDA ", cuda, "."}),
          kInstallSteps};
}

Problem problem::entry_points_missing(const Copy& copy) {
  const bool is_one = copy.missing.size() == 1;
  return {code::kEntryPointsMissing,
          copy.library,
          copy.path,
          copy.version_text(),
          joined(copy.missing, ", "),
          join({subject(copy), " lacks the entry point", is_one ? " " : "s ",
                listed(copy.missing, 3), "."}),
          join({"This file is not a whole release. Moving or renaming it cannot help.\n",
                kInstallSteps})};
}

Problem problem::parts_missing(const Copy& copy, const char* code, const Strings& names) {
  const char* kind = std::string_view(code) == code::kCudnnEnginesMissing ? "engine"
                     : copy.library == "cudnn"                            ? "part"
                                                                          : "companion";
  return {code,
          copy.library,
          copy.path,
          copy.version_text(),
          joined(names, ", "),
          join({subject(copy), " lacks its ", kind, names.size() == 1 ? " " : "s ",
                listed(names, 3), "."}),
          join({"If you copied ", file_name_of(copy.path),
                " here, copy the rest of the folder that it came from too. Otherwise:\n",
                kInstallSteps})};
}

Problem problem::parts_differ(const Copy& copy, const std::string& part, const std::string& found) {
  const std::string title = title_of(copy.library);
  const std::string needed = copy.version.known() ? copy.version.text() : "one release";
  const std::string folder = folder_of(copy.path);
  const std::string difference = parse_version(found).known() && copy.version.known()
                                     ? join({" is version ", found, ", but the other files in ",
                                             folder, " are version ", needed})
                                     : " does not belong with the copy in " + folder;
  return {
      copy.library == "cudnn" ? code::kCudnnPartsMixed : code::kCublasLtMismatch,
      copy.library,
      part,
      found,
      needed,
      join({title, "'s files come from different releases: ", part, difference, "."}),
      join({"Keep one release of ", title, ": remove the other, or start R without its folder in ",
            kWindows ? "PATH" : "LD_LIBRARY_PATH", ". Or install it afresh:\n", kInstallSteps})};
}

Problem problem::already_loaded(const Copy& copy, const Copy& rival) {
  return {code::kAlreadyLoaded,
          copy.library,
          rival.path,
          rival.version_text(),
          copy.version_text(),
          join({subject(rival), " is already loaded in this session, and would be mixed with ",
                copy.path, "."}),
          join({"Restart R, and use tnr without the package that loaded it.\n",
                "To use both, give them one copy: ",
                variable("TNR_CUDA_PATH").empty() ? "call tnr_use_cuda() with "
                                                  : "put in TNR_CUDA_PATH ",
                "the folder ", folder_of(rival.path), "."})};
}

Problem problem::nccl_too_new(const Copy& nccl, const Copy& driver) {
  const int served = driver.version.major;
  return {code::kNcclTooNew,
          "nccl",
          nccl.path,
          join({nccl.version_text(), " for CUDA ", nccl.cuda}),
          join({needed_version("nccl"), " for CUDA ", served}),
          join({subject(nccl), " was built for CUDA ", nccl.cuda, ", but the driver serves CUDA ",
                served, "."}),
          kInstallSteps};
}

Problem problem::started_without(const Library& library) {
  return {code::kAlreadyLoaded,
          library.name,
          library.path,
          library.version,
          library.needed,
          title_of(library.name) + " works now, but this session started the GPU without it.",
          "Restart R."};
}

}  // namespace tnr::gpu
