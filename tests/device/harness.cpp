// usage: device-tests BACKENDS CACHE report | bench | test [--no-cudnn] [--wide-indices] [NAME]
#include "harness.h"

#include <dlfcn.h>

#include <cstdio>
#include <map>

#include "device/gpu/doctor.h"

namespace tnr::test {
namespace {

struct Session {
  std::map<std::string, void (*)()> tests;
  std::map<std::string, int64_t> options;
  int failures = 0;
};

Session& session() {
  static Session instance;
  return instance;
}

int run_tests(const std::string& filter) {
  int passed = 0;
  int failed = 0;
  int skipped = 0;
  for (const auto& [name, body] : session().tests) {
    if (name.find(filter) == std::string::npos) continue;
    session().failures = 0;
    try {
      body();
    } catch (const Skip& skip) {
      std::printf("skipped %s: %s\n", name.c_str(), skip.reason.c_str());
      ++skipped;
      continue;
    } catch (const std::exception& error) {
      expect(false, error.what());
    }
    if (session().failures > 0) std::printf("FAILED %s\n", name.c_str());
    ++(session().failures > 0 ? failed : passed);
  }
  std::printf("device: %d passed, %d failed, %d skipped\n", passed, failed, skipped);
  return failed > 0 || passed == 0 ? 1 : 0;
}

int run_command(const std::vector<std::string>& words) {
  tnr::gpu::set_places({words.at(0), words.at(1), ""});
  if (words.at(2) == "report") {
    const tnr::gpu::Diagnosis diagnosis = tnr::gpu::diagnose();
    std::printf("%s\n", tnr::gpu::report_of(diagnosis).c_str());
    return diagnosis.ready() ? 0 : 1;
  }
  if (words[2] == "bench") {
    run_benchmarks();
    return 0;
  }
  std::string filter;
  session().options["exact_blocks"] = 1;
  session().options["tf32"] = 0;
  for (size_t i = 3; i < words.size(); ++i) {
    if (words[i] == "--no-cudnn") {
      session().options["cudnn"] = 0;
    } else if (words[i] == "--wide-indices") {
      session().options["wide_indices"] = 1;
    } else {
      filter = words[i];
    }
  }
  return run_tests(filter);
}

}  // namespace

std::unique_ptr<Device> fresh_gpu(int index) {
  std::unique_ptr<Device> device = tnr::gpu::open_card(index);
  for (const auto& [name, value] : session().options) device->set_option(name.c_str(), value);
  return device;
}

Device& gpu() {
  static Device* const device = fresh_gpu().release();
  return *device;
}

int64_t stand_in_counter(const char* name) {
  gpu();
  void* driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
  void* counter = driver != nullptr ? dlsym(driver, "tnr_stand_in_counter") : nullptr;
  return counter != nullptr ? reinterpret_cast<long long (*)(const char*)>(counter)(name) : -1;
}

bool add_test(const char* name, void (*body)()) {
  return session().tests.emplace(name, body).second;
}

void expect(bool holds, const std::string& what) {
  constexpr int kMostShown = 10;
  if (!holds && ++session().failures <= kMostShown) std::printf("  not so: %s\n", what.c_str());
}

void expect_close(const Tensor& actual, const Tensor& expected, double tolerance,
                  const std::string& what) {
  const double gap = distance(to_device(actual, cpu_device()), to_device(expected, cpu_device()));
  expect(gap <= tolerance, join({what, " is off by ", gap}));
}

std::string expect_error(ErrorKind kind, const std::function<void()>& action,
                         const std::string& what) {
  try {
    action();
  } catch (const Error& error) {
    expect(error.kind() == kind, join({what, " raises the wrong kind of error: ", error.what()}));
    return error.what();
  }
  expect(false, what + " raises no error");
  return {};
}

}  // namespace tnr::test

int main(int count, char** arguments) {
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  try {
    return tnr::test::run_command({arguments + 1, arguments + count});
  } catch (const std::exception& error) {
    std::printf("%s\n", error.what());
    return 1;
  }
}
