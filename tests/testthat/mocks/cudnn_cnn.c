// A part of cuDNN whose convolution opens ENGINE by name, and then ends as MOCK_ENDING says.
#include <dlfcn.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define QUOTED(name) #name
#define NAME_OF(name) QUOTED(name)

int cudnnConvolutionForward(void) {
  const char* ending = getenv("MOCK_ENDING");
  void* engine = dlopen(NAME_OF(ENGINE), RTLD_NOW);
  if (strcmp(ending, "print") == 0) {
    fprintf(stderr, "Unable to load any of {%s}.\n", NAME_OF(ENGINE));
    abort();
  }
  if (strcmp(ending, "segfault") == 0) raise(SIGSEGV);
  if (strcmp(ending, "exit") == 0) exit(1);
  if (strcmp(ending, "close") != 0) return atoi(ending);
  dlclose(engine);
  return 1002;
}
