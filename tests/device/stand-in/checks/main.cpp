#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

#include "checks/check.h"

namespace checks {
namespace {

struct Registered {
  const char* name;
  std::string complaint;
  void (*body)();
};

std::vector<Registered>& registered() {
  static std::vector<Registered> all;
  return all;
}

bool passes(const Registered& check) {
  FILE* log = std::tmpfile();
  dup2(fileno(log), STDERR_FILENO);
  const int status = in_child(check.body);
  std::rewind(log);
  std::string said(4096, '\0');
  said.resize(std::fread(said.data(), 1, said.size(), log));
  std::fclose(log);
  const bool as_expected =
      check.complaint.empty() ? said.empty() : said.find(check.complaint) != std::string::npos;
  if (status == 0 && as_expected) return true;
  std::printf("FAILED: %s (wait status %d)\n%s", check.name, status, said.c_str());
  return false;
}

}  // namespace

Check::Check(const char* name, const char* complaint, void (*body)()) {
  registered().push_back({name, complaint, body});
}

void expect(bool holds, const char* file, int line) {
  if (holds) return;
  std::fprintf(stderr, "%s:%d: not as expected\n", file, line);
  _exit(1);
}

void set(const std::string& variable, const char* value) {
  setenv(("TNR_STAND_IN_" + variable).c_str(), value, 1);
}

int in_child(void (*body)()) {
  std::fflush(stdout);
  const pid_t child = fork();
  if (child == 0) {
    body();
    _exit(0);
  }
  int status = -1;
  waitpid(child, &status, 0);
  return status;
}

Gpu::Gpu(int ordinal) {
  CUcontext context = nullptr;
  ok(cuInit(0));
  ok(cuDevicePrimaryCtxRetain(&context, ordinal));
  ok(cuCtxPushCurrent(context));
  ok(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
}

float* Gpu::allocate(size_t count) const {
  CUdeviceptr address = 0;
  ok(cuMemAlloc(&address, count * sizeof(float)));
  return reinterpret_cast<float*>(address);
}

float* Gpu::upload(const Floats& values) const {
  float* data = allocate(values.size());
  ok(cuMemcpyHtoDAsync(address_of(data), values.data(), values.size() * sizeof(float), stream));
  return data;
}

Floats Gpu::download(const float* data, size_t count) const {
  Floats values(count);
  ok(cuMemcpyDtoHAsync(values.data(), address_of(data), count * sizeof(float), stream));
  ok(wait());
  return values;
}

}  // namespace checks

int main() {
  const rlimit no_core_files{0, 0};
  setrlimit(RLIMIT_CORE, &no_core_files);
  int failures = 0;
  for (const auto& check : checks::registered()) failures += checks::passes(check) ? 0 : 1;
  std::printf("stand-in: %zu checks, %d failed\n", checks::registered().size(), failures);
  return failures == 0 ? 0 : 1;
}
