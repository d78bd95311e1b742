// A cuDNN of the given VERSION that can say what it is, and nothing more.
#include <stddef.h>

size_t cudnnGetVersion(void) { return VERSION; }
size_t cudnnGetCudartVersion(void) { return VERSION < 90000 ? 9000 : 13000; }
