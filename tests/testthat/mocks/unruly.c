// A library that does what MOCK_ON_LOAD says as it is loaded. It first writes the id of the
// process to the file MOCK_WITNESS. MOCK_INTERRUPT names a process in which to press Ctrl-C.
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void leave_witness(void) {
  const char* path = getenv("MOCK_WITNESS");
  FILE* file = path != NULL ? fopen(path, "w") : NULL;
  if (file == NULL) return;
  fprintf(file, "%d\n", (int)getpid());
  fclose(file);
}

// More than a pipe holds, not valid text, and with no end of line.
static void chatter(FILE* stream) {
  for (int i = 0; i < 300000; ++i) fputc(i % 256, stream);
  fflush(stream);
}

// The last words of a cuDNN that cannot find the driver.
static void miss_driver(int number) {
  static const char words[] = "Error: libcuda.so: cannot open shared object file\n";
  if (write(STDERR_FILENO, words, sizeof words - 1) < 0) _exit(number);
}

static int is_asked(const char* act) {
  const char* asked = getenv("MOCK_ON_LOAD");
  return asked != NULL && strcmp(asked, act) == 0;
}

__attribute__((constructor)) static void on_load(void) {
  const char* waiting = getenv("MOCK_INTERRUPT");
  leave_witness();
  if (is_asked("abort")) abort();
  if (is_asked("segfault")) raise(SIGSEGV);
  if (is_asked("exit")) exit(0);
  if (is_asked("chatter")) {
    chatter(stdout);
    chatter(stderr);
  }
  if (is_asked("miss_driver")) signal(SIGABRT, miss_driver);
  if (waiting != NULL) kill(atoi(waiting), SIGINT);
  while (is_asked("hang")) pause();
}
