#include "probe/jobs.h"

#ifndef _WIN32
#include <unistd.h>
#endif

#include <csignal>
#include <cstdlib>

#include "core/error.h"
#include "device/gpu/loader.h"
#include "device/self_test.h"

namespace tnr::gpu {
namespace {

std::vector<Library> libraries_from(const Strings& names_and_files) {
  std::vector<Library> libraries;
  for (size_t i = 0; i + 1 < names_and_files.size(); i += 2) {
    if (libraries.empty() || libraries.back().name != names_and_files[i]) {
      libraries.emplace_back().name = names_and_files[i];
    }
    libraries.back().path = names_and_files[i + 1];
    libraries.back().files.push_back(names_and_files[i + 1]);
  }
  return libraries;
}

std::string main_file(const std::vector<Library>& libraries, const char* name) {
  for (const Library& library : libraries) {
    if (library.name == name) return library.path;
  }
  return {};
}

#ifndef _WIN32
// Not safe in a signal handler, but the process is lost anyway, and the alarm ends a deadlock.
void say_last_words(int signal) {
  std::signal(signal, SIG_DFL);
  alarm(5);
  say_mapped_files();
  std::raise(signal);
}
#endif

// A library opens some files only when it needs them, so a crash must say which it had by then.
void keep_evidence_of_crashes() {
  std::atexit(say_mapped_files);
#ifndef _WIN32
  for (const int signal : {SIGABRT, SIGSEGV, SIGBUS, SIGILL, SIGFPE})
    std::signal(signal, say_last_words);
#endif
}

void say_part_statuses(Device& device) {
  try {
    for (const PartStatus& status : kPartStatuses) {
      if (device.option(join({"count:cudnn_status_", status.number}).c_str()) > 0)
        say({"refused", join({status.number})});
    }
  } catch (const Error&) {
    return;  // the card has failed, and the test's own error says how
  }
}

}  // namespace

// Each step names the library that it leans on most, which is blamed if the step fails.
void test_card(const std::string& backend, int index, const Strings& libraries_and_files) {
  const std::vector<Library> libraries = libraries_from(libraries_and_files);
  const auto begin = [&](const char* step, const char* library) {
    announce(step, main_file(libraries, library), kTestSeconds);
  };
  announce(kLoading, backend);
  keep_evidence_of_crashes();
  const tnr_backend& table = open_backend(backend);
  // No kernel comes from the disk's cache, which would hide a broken compiler.
  attach_libraries(table, libraries, "", announce);
  begin(kOpeningCard, "driver");
  // It stays open, since closing a card after a fault may hang before the fault is reported.
  static Device& device = *new Device(table, index, join({"cuda:", index}));
  const bool has_cudnn = !main_file(libraries, "cudnn").empty();
  if (has_cudnn) device.set_option("cudnn", 0);
  begin(kTestingKernel, "nvrtc");
  test_kernel(device);
  begin(kTestingProduct, "cublas");
  test_matrix_product(device);
  begin(kTestingConvolution, "cublas");
  test_convolution(device);
  say({"passed", "card"});
  if (has_cudnn) {
    begin(kTestingConvolution, "cudnn");
    device.set_option("cudnn", 1);
    if (device.option("cudnn") == 0) fail(ErrorKind::device, {"cuDNN did not start."});
    try {
      test_convolution(device);
      begin(kTestingRecurrent, "cudnn");
      test_recurrent(device);
    } catch (const Error&) {
      say_part_statuses(device);
      throw;
    }
    say_mapped_files();
    say({"passed", "cudnn"});
  }
  begin(kTestingReplay, "driver");
  if (replay_agrees(device) && recurrent_replay_agrees(device)) say({"passed", "graphs"});
}

void test_nccl(const std::string& backend, int index, const Strings& libraries_and_files) {
  const std::vector<Library> libraries = libraries_from(libraries_and_files);
#ifndef _WIN32
  // NCCL listens on a socket even when it is alone. That need not face the network, nor a job's.
  setenv("NCCL_SOCKET_IFNAME", "lo", 1);
  unsetenv("NCCL_COMM_ID");
#endif
  const tnr_backend& table = open_backend(backend);
  attach_libraries(table, libraries, "", announce);
  announce(kTestingSum, main_file(libraries, "nccl"), kStartSeconds);
  static Device& device = *new Device(table, index, join({"cuda:", index}));
  test_sum(device);
  say({"passed", "nccl"});
}

}  // namespace tnr::gpu
