#include "device/gpu/problems.h"

#include "core/error.h"
#include "device/gpu/files.h"
#include "device/gpu/text.h"

namespace tnr::gpu {
namespace {

const char* dependency_steps(const std::string& name) {
  if (starts_with(name, "libz.")) {
    return "Install zlib (on Debian or Ubuntu: sudo apt install zlib1g).";
  }
  if (contains(name, "stdc++") || contains(name, "GLIBC") || contains(name, "CXXABI")) {
    return "Update the system's C and C++ libraries, or install an older release of this library.";
  }
  for (const char* runtime : {"VCRUNTIME", "vcruntime", "MSVCP", "msvcp"}) {
    if (starts_with(name, runtime)) {
      return "Install Microsoft's Visual C++ runtime from "
             "https://aka.ms/vs/17/release/vc_redist.x64.exe.";
    }
  }
  return nullptr;
}

std::string first_line(const std::string& text) {
  std::string line = text.substr(0, text.find('\n'));
  if (ends_with(line, ".") || ends_with(line, ":")) line.pop_back();
  return line;
}

}  // namespace

Problem problem::bad_file(const std::string& library, const std::string& path,
                          const Binary& binary) {
  if (binary.fits_this_process()) {
    return {code::kFileDamaged,
            library,
            path,
            "a file that " + binary.damage,
            "a whole library",
            join({path, " is damaged: it ", binary.damage, "."}),
            join({"Check that the disk is not full, and that you may read the file.\n",
                  kInstallSteps})};
  }
  return {code::kWrongArchitecture,
          library,
          path,
          binary.architecture,
          this_architecture(),
          join({path, " is for another architecture: ", binary.architecture, ", not ",
                this_architecture(), "."}),
          join({"Choose the download for ", this_architecture(), ".\n", kInstallSteps})};
}

Problem problem::bad_dependency(const std::string& library, const std::string& wanted_by,
                                const std::string& path, const Binary& binary) {
  Problem problem = bad_file(library, path, binary);
  const std::string name = file_name_of(path);
  const char* known = dependency_steps(name);
  if (path != wanted_by)
    problem.cause = join({wanted_by, " needs ", name, ", but ", problem.cause});
  problem.fix =
      known != nullptr ? known : join({"Install ", name, " for ", this_architecture(), "."});
  return problem;
}

Problem problem::dependency_missing(const std::string& library, const std::string& path,
                                    const Strings& names) {
  Strings steps;
  for (const std::string& name : names) {
    const char* known = dependency_steps(name);
    add_once(steps,
             known != nullptr ? known : join({"Install ", name, ", or put it beside that file."}));
  }
  return {code::kDependencyMissing,
          library,
          path,
          "none",
          joined(names, ", "),
          join({path, " needs ", listed(names), ", which this computer lacks."}),
          join({joined(steps, "\n"), "\nOr replace the file that needs it:\n", kInstallSteps})};
}

Problem problem::import_missing(const std::string& library, const UnmetImport& unmet) {
  const char* known = dependency_steps(unmet.name);
  const bool is_beside = folder_of(unmet.provider) == folder_of(unmet.wanted_by);
  const std::string step =
      known != nullptr ? known
      : is_beside      ? "The two files come from different releases. Take both from one."
                  : join({"Put a newer ", unmet.name, " beside ", file_name_of(unmet.wanted_by),
                          ", where Windows looks first."});
  return {
      code::kImportMissing,
      library,
      unmet.provider,
      "none",
      joined(unmet.entry_points, ", "),
      join({unmet.wanted_by, " needs the entry point", unmet.entry_points.size() == 1 ? " " : "s ",
            listed(unmet.entry_points, 3), ", which ", unmet.provider, " lacks."}),
      join({step, "\nOr replace the file that needs it:\n", kInstallSteps})};
}

Problem problem::load_failed(const std::string& library, const std::string& path,
                             const std::string& reason) {
  return {code::kLoadFailed,
          library,
          path,
          reason,
          "a library that loads",
          join({path, " does not load: ", first_line(reason), "."}),
          kInstallSteps};
}

Problem problem::probe_failed(const std::string& library, const ProbeResult& result) {
  const std::string fix =
      join({kInstallSteps, "\nIf it happens again, attach this report to a bug report."});
  const std::string printed =
      result.output.empty() ? "" : join({", after printing \"", result.output, "\""});
  if (result.outcome == Outcome::hung) {
    const std::string found = join({"no answer in ", result.seconds, " seconds"});
    return {code::kProbeHung,
            library,
            result.file,
            found,
            "an answer",
            join({result.file, " hung while ", result.step, ": there was ", found, "."}),
            "Try again, since a slow disk or a virus scanner can cause this. Otherwise:\n" + fix};
  }
  if (result.outcome == Outcome::crashed) {
    return {code::kProbeCrashed,
            library,
            result.file,
            result.detail,
            "no crash",
            join({result.file, " ended a test process with ", result.detail, " while ", result.step,
                  printed, "."}),
            fix};
  }
  const bool is_taken = contains(result.detail, "DEVICE_UNAVAILABLE") ||
                        contains(result.detail, "no room") ||
                        contains(result.detail, "out of memory");
  if (is_taken) {
    return {code::kCardBusy,
            library,
            result.file,
            first_line(result.detail),
            "a card with free memory",
            join({"the card is full, or another program has it to itself. ",
                  first_line(result.detail)}),
            "Close other programs that use the GPU; `nvidia-smi` lists them."};
  }
  return {code::kSelfTestFailed,
          library,
          result.file,
          first_line(result.detail),
          "the CPU's answer",
          join({result.file, " failed while ", result.step, ": ", first_line(result.detail),
                printed, "."}),
          "Close other programs that use the GPU, or restart the computer. Otherwise:\n" + fix};
}

Problem problem::built_without_cuda() {
  return {
      code::kBuiltWithoutCuda,
      "tnr",
      "",
      "none",
      "tnr's GPU support",
      "This copy of tnr was installed without GPU support, by --without-cuda or TNR_WITHOUT_CUDA.",
      "Install tnr again, without that option and with that environment variable unset."};
}

Problem problem::backend_missing(const std::string& path) {
  return {code::kBackendMissing,
          "tnr",
          path,
          "none",
          "tnr's own file",
          join({"tnr's own file ", path, " is missing."}),
          join({kInstallSteps,
                "\nIf it is still missing, attach this report and what the installation "
                "printed to a bug report."})};
}

Problem problem::backend_stale(const std::string& path, const std::string& reason) {
  return {code::kBackendStale,
          "tnr",
          path,
          first_line(reason),
          "this version of tnr's own file",
          join({"tnr's own file ", path, " cannot be used: ", first_line(reason), "."}),
          join({kInstallSteps, "\nIf that does not help, attach this report to a bug report."})};
}

}  // namespace tnr::gpu
