// Any of NVIDIA's libraries, as far as saying what it is. Its .def file picks the exports, and
// makes every other entry point `refuse`. VERSION is in the library's own encoding.
#include <stdio.h>
#include <stdlib.h>

int refuse(void) { return 1; }

#ifdef WANTS
int WANTS(void);
int use_import(void) { return WANTS(); }
#endif

static int give(int* result, int value) {
  *result = value;
  return 0;
}

size_t cudnnGetVersion(void) { return VERSION; }
size_t cudnnGetCudartVersion(void) { return 13000; }

int cublasGetVersion_v2(void* handle, int* version) {
  (void)handle;
  return give(version, VERSION);
}

int nvrtcVersion(int* major, int* minor) {
  return give(major, VERSION / 1000) + give(minor, VERSION % 1000 / 10);
}

int cuDriverGetVersion(int* version) { return give(version, VERSION); }
int cuInit(unsigned flags) { return (int)flags; }
int cuDeviceGetCount(int* count) { return give(count, 1); }

#ifdef ENDS_PROCESS
// cuDNN gives up like this when it cannot find a file of its own.
int cudnnOpsVersionCheck(void) {
  puts("Could not locate a file.");
  fflush(stdout);
  abort();
}
#endif
