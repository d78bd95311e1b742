// usage: device-tests BACKENDS CACHE report
//        device-tests BACKENDS CACHE groups [NAME]
//        device-tests BACKENDS CACHE test [--no-cudnn] [--wide-indices] [--group GROUP]
//                                         [--after TEST] [NAME]
// NAME keeps the tests whose names contain it. tests/device/check/jobs.sh reads the output.
#include "harness.h"

#include <dlfcn.h>

#include <array>
#include <cstdio>
#include <set>

#include "device/gpu/doctor.h"

namespace tnr::test {
namespace {

constexpr std::array kCounters{"launches",        "chain_launches",      "kernels_compiled",
                               "compile_ms",      "graph_captures",      "graph_replays",
                               "capture_errors",  "stream_forks",        "cudnn_convolutions",
                               "cudnn_recurrent", "cudnn_persistent",    "cudnn_algorithms",
                               "cudnn_refusals",  "recurrent_recomputed"};

struct Test {
  std::string group;
  std::function<void()> body;
};

struct Session {
  std::map<std::string, Test> tests;
  std::vector<void (*)()> adders;
  std::map<std::string, int64_t> options;
  int failures = 0;
};

Session& session() {
  static Session instance;
  return instance;
}

struct Selection {
  bool takes(const std::string& name, const Test& test) const {
    return name > after && name.find(part) != std::string::npos &&
           (group.empty() || test.group == group);
  }

  std::string group, after, part;
};

bool is_timing(const std::string& group) { return group.rfind("timing", 0) == 0; }

int64_t counter(const std::string& name) { return gpu().option(("count:" + name).c_str()); }

// After an illegal address, for one, the driver refuses all further work in the process.
bool card_works() {
  try {
    gpu().synchronize();
    return true;
  } catch (const Error& error) {
    return error.kind() != ErrorKind::device;
  }
}

bool passes(const std::string& name, const Test& test) {
  std::printf("run %s\n", name.c_str());
  session().failures = 0;
  try {
    test.body();
  } catch (const Skip& skip) {
    std::printf("skipped %s: %s\n", name.c_str(), skip.reason.c_str());
    return true;
  } catch (const std::exception& error) {
    expect(false, error.what());
  }
  std::printf("%s %s\n", session().failures > 0 ? "FAILED" : "passed", name.c_str());
  return session().failures == 0;
}

int run_tests(const Selection& selection) {
  int status = 0, count = 0;
  for (const auto& [name, test] : session().tests) {
    if (!selection.takes(name, test) || (selection.group.empty() && is_timing(test.group)))
      continue;
    ++count;
    if (passes(name, test)) continue;
    status = 1;
    if (!card_works()) return status;
  }
  if (count == 0 && selection.after.empty()) fail(ErrorKind::argument, {"No test has that name."});
  std::printf("finished\n");
  for (const char* name : kCounters)
    std::printf("%s\n", join({"count ", name, " ", counter(name)}).c_str());
  return status;
}

int run_command(const std::vector<std::string>& words) {
  tnr::gpu::set_places({words.at(0), words.at(1), ""});
  if (words.at(2) == "report") {
    const tnr::gpu::Diagnosis diagnosis = tnr::gpu::diagnose();
    std::printf("%s\n", tnr::gpu::report_of(diagnosis).c_str());
    return diagnosis.ready() ? 0 : 1;
  }
  for (const auto add_all : session().adders) add_all();
  Selection selection;
  for (size_t i = 3; i < words.size(); ++i) {
    if (words[i] == "--no-cudnn") {
      session().options["cudnn"] = 0;
    } else if (words[i] == "--wide-indices") {
      session().options["wide_indices"] = 1;
    } else if (words[i] == "--group") {
      selection.group = words.at(++i);
    } else if (words[i] == "--after") {
      selection.after = words.at(++i);
    } else {
      selection.part = words[i];
    }
  }
  // Blocks of the exact size show overruns, but users' are rounded up.
  if (!is_timing(selection.group)) session().options["exact_blocks"] = 1;
  // Comparisons with the CPU want every digit, but fast paths are checked as users meet them.
  if (!is_timing(selection.group) && selection.group != "fast_path") session().options["tf32"] = 0;
  if (words[2] == "test") return run_tests(selection);
  std::set<std::string> groups;
  for (const auto& [name, test] : session().tests) {
    if (selection.takes(name, test)) groups.insert(test.group);
  }
  for (const std::string& group : groups) std::printf("%s\n", group.c_str());
  return 0;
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

bool wants_cudnn() { return session().options.count("cudnn") == 0; }

Counters::Counters() {
  for (const char* name : kCounters) start_[name] = counter(name);
}

int64_t Counters::operator[](const std::string& name) const {
  return counter(name) - start_.at(name);
}

bool add_test(const std::string& group, const std::string& name, std::function<void()> body) {
  const std::string file = group.substr(group.rfind('/') + 1);
  return session()
      .tests.emplace(name, Test{file.substr(0, file.find("_tests.")), std::move(body)})
      .second;
}

bool add_tests(void (*add_all)()) {
  session().adders.push_back(add_all);
  return true;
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
