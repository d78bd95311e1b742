// libcudnn.so.9, which passes each call on to a part. `build` writes forwards.h from the parts.
#include <dlfcn.h>

#include <cstdio>
#include <cstdlib>

namespace {

// Linux passes integers and pointers in order, and doubles apart from them, so this one signature
// carries the arguments of every function here.
#define STAND_IN_ARGUMENTS(Word, Real)                                                            \
  Word a, Word b, Word c, Word d, Word e, Word f, Word g, Word h, Word i, Word j, Word k, Word l, \
      Word m, Word n, Word o, Word p, Word q, Word r, Word s, Word t, Word u, Word v, Real x,     \
      Real y
using Forwarded = long(STAND_IN_ARGUMENTS(long, double));

Forwarded* find_in_part(const char* part, const char* name) {
  void* library = dlopen(part, RTLD_NOW);
  if (library == nullptr) std::fprintf(stderr, "Unable to load %s: %s\n", part, dlerror());
  void* function = library == nullptr ? nullptr : dlsym(library, name);
  if (function != nullptr) return reinterpret_cast<Forwarded*>(function);
  std::fprintf(stderr, "Cannot load symbol %s\n", name);
  std::abort();
}

}  // namespace

#define STAND_IN_FORWARD(part, name)                                                   \
  extern "C" long name(STAND_IN_ARGUMENTS(long, double)) {                             \
    static Forwarded* const function = find_in_part("libcudnn_" #part ".so.9", #name); \
    return function(STAND_IN_ARGUMENTS(, ));                                           \
  }

// `build` writes this list, so a linter that reads the checkout lacks it.
#ifdef __clang_analyzer__
STAND_IN_FORWARD(graph, cudnnCreate)
#else
#include "forwards.h"
#endif
