#include <nvrtc.h>

#include <algorithm>
#include <cstring>

#include "common/api.h"
#include "common/baked.h"
#include "common/cubin.h"
#include "nvrtc/compiler.h"

struct _nvrtcProgram {  // NOLINT(bugprone-reserved-identifier): the header's name
  stand_in::Sources sources;
  std::string log, cubin;
};

namespace stand_in {
namespace {

using Programs = Registry<_nvrtcProgram, NVRTC_ERROR_INVALID_PROGRAM>;
constexpr int kBadInput = NVRTC_ERROR_INVALID_INPUT;

std::vector<int> architectures() {
  if (kBaked.cuda.major >= 13) return {75, 80, 86, 87, 88, 89, 90, 100, 103, 110, 120, 121};
  std::vector<int> list{50, 52, 53, 60, 61, 62, 70, 72, 75, 80, 86, 87, 89, 90};
  if (kBaked.cuda.minor == 8) list.insert(list.end(), {100, 101, 120});
  if (kBaked.cuda.minor > 8) list.insert(list.end(), {100, 101, 103, 120, 121});
  return list;
}

// The prelude lives in the builtins, which are found by name alone.
const char* load_prelude() {
  const std::string name = "libnvrtc-builtins.so." + std::to_string(kBaked.cuda.major) + "." +
                           std::to_string(kBaked.cuda.minor);
  void* builtins = dlopen(name.c_str(), RTLD_NOW);
  const void* prelude = builtins == nullptr ? nullptr : dlsym(builtins, "tnr_stand_in_prelude");
  if (prelude != nullptr) return static_cast<const char*>(prelude);
  throw Refusal{NVRTC_ERROR_BUILTIN_OPERATION_FAILURE, "nvrtc: error: failed to open " + name};
}

struct Options {
  int architecture = architectures().front();
  bool makes_cubin = false;  // a virtual architecture gives only PTX
  std::vector<std::string> flags{"-std=c++17"};

  void add(const std::string& option) {
    const size_t equals = option.find('=');
    const std::string name = option.substr(0, equals);
    const std::string value = equals == std::string::npos ? "" : option.substr(equals + 1);
    static const std::set<std::string> without_effect{"-default-device",
                                                      "--device-as-default-execution-space",
                                                      "-lineinfo",
                                                      "-w",
                                                      "--generate-line-info",
                                                      "--disable-warnings",
                                                      "-fmad",
                                                      "--fmad",
                                                      "-restrict",
                                                      "--restrict"};
    if (name == "--gpu-architecture" || name == "-arch") {
      set_architecture(value);
    } else if ((name == "-std" || name == "--std") && (value == "c++17" || value == "c++20")) {
      flags.front() = "-std=" + value;
    } else if (name.rfind("-D", 0) == 0) {
      flags.push_back(option);
    } else if (without_effect.count(name) == 0) {
      throw Refusal{NVRTC_ERROR_INVALID_OPTION, "nvrtc: error: unrecognized option " + option};
    }
  }

  void set_architecture(const std::string& value) {
    for (int known : architectures()) {
      architecture = known;
      makes_cubin = value == "sm_" + std::to_string(known);
      if (makes_cubin || value == "compute_" + std::to_string(known)) return;
    }
    throw Refusal{NVRTC_ERROR_INVALID_OPTION, "nvrtc: error: unsupported architecture " + value};
  }
};

void compile(_nvrtcProgram& program, const Options& options) {
  const Compiled compiled =
      compile_for_host(load_prelude(), program.sources, options.flags, options.architecture);
  if (compiled.object.empty()) throw Refusal{NVRTC_ERROR_COMPILATION, compiled.log};
  if (!options.makes_cubin) return;
  const CubinHeader header{kCubinMagic, compiled.object.size(), checksum_of(compiled.object),
                           options.architecture, kBaked.cuda.major};
  program.cubin.assign(reinterpret_cast<const char*>(&header), sizeof header)
      .append(compiled.object);
}

template <class T>
void give_all(T* to, const T* from, size_t count) {
  require(to != nullptr, kBadInput, "the pointer for a result is null");
  std::copy_n(from, count, to);
}

}  // namespace
}  // namespace stand_in

using namespace stand_in;

nvrtcResult nvrtcVersion(int* major, int* minor) {
  return answer<nvrtcResult>(__func__, [&] {
    give(major, kBaked.cuda.major, kBadInput);
    give(minor, kBaked.cuda.minor, kBadInput);
  });
}

nvrtcResult nvrtcGetNumSupportedArchs(int* count) {
  return answer<nvrtcResult>(
      __func__, [&] { give(count, static_cast<int>(architectures().size()), kBadInput); });
}

nvrtcResult nvrtcGetSupportedArchs(int* list) {
  const std::vector<int> known = architectures();
  return answer<nvrtcResult>(__func__, [&] { give_all(list, known.data(), known.size()); });
}

const char* nvrtcGetErrorString(nvrtcResult result) {
  static constexpr const char* kNames[] = {"NVRTC_SUCCESS",
                                           "NVRTC_ERROR_OUT_OF_MEMORY",
                                           "NVRTC_ERROR_PROGRAM_CREATION_FAILURE",
                                           "NVRTC_ERROR_INVALID_INPUT",
                                           "NVRTC_ERROR_INVALID_PROGRAM",
                                           "NVRTC_ERROR_INVALID_OPTION",
                                           "NVRTC_ERROR_COMPILATION",
                                           "NVRTC_ERROR_BUILTIN_OPERATION_FAILURE"};
  return static_cast<size_t>(result) < std::size(kNames) ? kNames[result] : "NVRTC_ERROR unknown";
}

nvrtcResult nvrtcCreateProgram(nvrtcProgram* program, const char* text, const char* name, int count,
                               const char* const* headers, const char* const* header_names) {
  return answer<nvrtcResult>(__func__, [&] {
    require(text != nullptr, kBadInput, "the source is null");
    require(count == 0 || (count > 0 && headers != nullptr && header_names != nullptr), kBadInput,
            "the headers are missing");
    Sources sources{name == nullptr ? "default_program" : name, text, {}};
    for (int i = 0; i < count; ++i) {
      require(header_names[i][0] != '/' && std::strstr(header_names[i], "..") == nullptr, kBadInput,
              "a header's name leads out of its folder, which is not modelled");
      sources.headers.emplace(header_names[i], headers[i]);
    }
    give(program, Programs::all().add({std::move(sources), "", ""}), NVRTC_ERROR_INVALID_PROGRAM);
  });
}

nvrtcResult nvrtcDestroyProgram(nvrtcProgram* program) {
  return answer<nvrtcResult>(__func__, [&] {
    Programs::all().remove(program == nullptr ? nullptr : *program);
    *program = nullptr;
  });
}

nvrtcResult nvrtcCompileProgram(nvrtcProgram handle, int count, const char* const* words) {
  return answer<nvrtcResult>(__func__, [&] {
    _nvrtcProgram& program = Programs::all().at(handle);
    require(count == 0 || (count > 0 && words != nullptr), kBadInput, "the options are missing");
    program.log.clear();
    program.cubin.clear();
    try {
      Options options;
      for (int i = 0; i < count; ++i) options.add(words[i]);
      compile(program, options);
    } catch (const Refusal& refusal) {
      program.log = refusal.reason;
      throw Refusal{refusal.status, program.log.substr(0, program.log.find('\n'))};
    }
  });
}

nvrtcResult nvrtcGetProgramLogSize(nvrtcProgram program, size_t* size) {
  return answer<nvrtcResult>(
      __func__, [&] { give(size, Programs::all().at(program).log.size() + 1, kBadInput); });
}

nvrtcResult nvrtcGetProgramLog(nvrtcProgram program, char* to) {
  return answer<nvrtcResult>(__func__, [&] {
    const std::string& log = Programs::all().at(program).log;
    give_all(to, log.c_str(), log.size() + 1);
  });
}

nvrtcResult nvrtcGetCUBINSize(nvrtcProgram program, size_t* size) {
  return answer<nvrtcResult>(
      __func__, [&] { give(size, Programs::all().at(program).cubin.size(), kBadInput); });
}

nvrtcResult nvrtcGetCUBIN(nvrtcProgram program, char* to) {
  return answer<nvrtcResult>(__func__, [&] {
    const std::string& cubin = Programs::all().at(program).cubin;
    give_all(to, cubin.data(), cubin.size());
  });
}
