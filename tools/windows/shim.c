// Copied to sh.exe, make.exe and so on, this runs the Linux program of its own name from Wine.
#include <windows.h>

#include <stdio.h>
#include <wchar.h>

static char* args[8192];

static DWORD WINAPI run(void* unused) {
  int(WINAPI * spawn)(char**, int) =
      (void*)GetProcAddress(GetModuleHandleA("ntdll"), "__wine_unix_spawnvp");
  return spawn(args, 1);
}

static char* utf8(const wchar_t* w) {
  int n = WideCharToMultiByte(CP_UTF8, 0, w, -1, 0, 0, 0, 0);
  char* s = malloc(n);
  WideCharToMultiByte(CP_UTF8, 0, w, -1, s, n, 0, 0);
  return s;
}

/* Splits off the next word. As in Rtools' MSYS2 programs, single quotes count too. */
static char* word(char** line) {
  char *p = *line + strspn(*line, " \t"), *start = p, *out = p, quote = 0;
  if (!*p) return 0;
  for (; *p && (quote || !strchr(" \t", *p)); p++)
    if (*p == '\\' && p[1] == '"' && quote != '\'')
      *out++ = *++p;
    else if (*p == quote)
      quote = 0;
    else if (!quote && strchr("\"'", *p))
      quote = *p;
    else
      *out++ = *p;
  *line = p + !!*p;
  *out = 0;
  return start;
}

int main(void) {
  char log[MAX_PATH], buf[4096], *line = utf8(GetCommandLineW());
  wchar_t self[MAX_PATH];
  HANDLE file[2];
  DWORD n, status, running;
  int k = 0;
  sprintf(log, DIR "/log/shim-%lu", GetCurrentProcessId());
  for (int i = 0; i < 2; i++) {
    sprintf(buf, "Z:%s.%d", log, i + 1);
    file[i] = CreateFileA(buf, GENERIC_READ, 7, 0, CREATE_ALWAYS, FILE_FLAG_DELETE_ON_CLOSE, 0);
  }
  GetModuleFileNameW(0, self, MAX_PATH);
  *wcsrchr(self, '.') = 0;
  args[k++] = DIR "/bin/from-windows";
  args[k++] = log;
  args[k++] = utf8(_wgetcwd(0, 0));
  for (wchar_t* e = GetEnvironmentStringsW(); *e; e += wcslen(e) + 1) args[k++] = utf8(e);
  args[k++] = "--";
  args[k++] = utf8(wcsrchr(self, '\\') + 1);
  word(&line);
  while ((args[k] = word(&line))) k++;
  HANDLE thread = CreateThread(0, 0, run, 0, 0, 0);
  do { /* Linux programs cannot write to Wine's pipes, so their output is relayed. */
    running = WaitForSingleObject(thread, 20);
    for (int i = 0; i < 2; i++)
      while (ReadFile(file[i], buf, sizeof buf, &n, 0) && n)
        WriteFile(GetStdHandle(i ? STD_ERROR_HANDLE : STD_OUTPUT_HANDLE), buf, n, &n, 0);
  } while (running);
  GetExitCodeThread(thread, &status);
  return status;
}
