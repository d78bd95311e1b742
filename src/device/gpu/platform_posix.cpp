#include "device/gpu/platform.h"

#ifndef _WIN32

#include <dirent.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <cstring>

#ifdef __linux__
#include <link.h>
#include <sys/prctl.h>
#endif
#ifdef __APPLE__
#include <crt_externs.h>
#define environ (*_NSGetEnviron())
#endif

#include "core/error.h"

namespace tnr::gpu {
namespace {

std::string describe_signal(int signal) {
  const char* name = signal == SIGABRT   ? " (SIGABRT, an abort)"
                     : signal == SIGSEGV ? " (SIGSEGV, a segmentation fault)"
                     : signal == SIGBUS  ? " (SIGBUS, a bus error)"
                     : signal == SIGILL  ? " (SIGILL, an illegal instruction)"
                     : signal == SIGKILL ? " (SIGKILL, as when memory runs out)"
                                         : "";
  return join({"signal ", signal, name});
}

class PosixChild final : public Child {
 public:
  PosixChild(pid_t id, int output) : id_(id), output_(output) {}

  ~PosixChild() override {
    if (is_ours_) {
      kill(-id_, SIGKILL);
      kill(id_, SIGKILL);
      // A process that is stuck inside the driver cannot die, so this wait has a limit.
      for (int i = 0; i < 1000 && waitpid(id_, nullptr, WNOHANG) == 0; ++i) poll(nullptr, 0, 2);
    }
    close(output_);
  }

  std::string read() override {
    pollfd wanted{output_, POLLIN, 0};
    if (poll(&wanted, 1, 20) <= 0) return {};
    std::string text(1 << 16, '\0');
    const ssize_t count = ::read(output_, text.data(), text.size());
    if (count == 0) poll(nullptr, 0, 2);
    text.resize(count > 0 ? count : 0);
    return text;
  }

  // Leaves the process unreaped, so that no other can take its id before its group is ended.
  std::string ending() override {
    siginfo_t info{};
    if (waitid(P_PID, id_, &info, WEXITED | WNOHANG | WNOWAIT) != 0) {
      is_ours_ = errno == EINTR;
      return is_ours_ ? "" : "an early exit";
    }
    if (info.si_pid == 0) return {};
    return info.si_code == CLD_EXITED ? join({"exit status ", info.si_status})
                                      : describe_signal(info.si_status);
  }

 private:
  pid_t id_;
  int output_;
  bool is_ours_ = true;  // until another package's signal handler reaps it
};

// In a process group of its own, so that Ctrl-C reaches the parent alone.
int spawn(pid_t& id, char* const* words, int output) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, output, STDERR_FILENO);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
  const int status = posix_spawn(&id, words[0], &actions, &attributes, words, environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  return status;
}

}  // namespace

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

bool has_variable(const char* name) { return std::getenv(name) != nullptr; }

std::string host_name() {
  std::array<char, 256> name{};
  return gethostname(name.data(), name.size() - 1) == 0 ? name.data() : "";
}

FileInfo file_info(const std::string& path) {
  struct stat facts {};
  if (stat(path.c_str(), &facts) != 0) return {};
#ifdef __APPLE__
  const timespec changed = facts.st_mtimespec;
#else
  const timespec changed = facts.st_mtim;
#endif
  return {S_ISREG(facts.st_mode), S_ISDIR(facts.st_mode), facts.st_size,
          int64_t{changed.tv_sec} * 1000000 + changed.tv_nsec / 1000};
}

std::string real_path(const std::string& path) {
  const std::unique_ptr<char, void (*)(void*)> real(realpath(path.c_str(), nullptr), std::free);
  return real ? real.get() : "";
}

Strings list_folder(const std::string& folder) {
  Strings names;
  const std::unique_ptr<DIR, int (*)(DIR*)> entries(opendir(folder.c_str()), closedir);
  if (!entries) return names;
  while (const dirent* entry = readdir(entries.get())) {
    if (entry->d_name[0] != '.') names.emplace_back(entry->d_name);
  }
  return names;
}

void make_folder(const std::string& folder) { mkdir(folder.c_str(), 0777); }

std::FILE* open_file(const std::string& path, bool for_writing) {
  return std::fopen(path.c_str(), for_writing ? "wb" : "rb");
}

bool seek_file(std::FILE* file, int64_t offset) { return fseeko(file, offset, SEEK_SET) == 0; }

bool replace_file(const std::string& from, const std::string& to) {
  return std::rename(from.c_str(), to.c_str()) == 0;
}

bool remove_file(const std::string& path) { return unlink(path.c_str()) == 0; }

// Binds every symbol now: one that is found wanting later would end the process.
void* open_library(const std::string& path, std::string& reason) {
  void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) reason = dlerror();
  return library;
}

void* find_symbol(void* library, const char* name) { return dlsym(library, name); }

Strings loaded_libraries() {
  Strings paths;
#ifdef __linux__
  const auto add = [](dl_phdr_info* library, size_t /*size*/, void* found) {
    static_cast<Strings*>(found)->emplace_back(library->dlpi_name);
    return 0;
  };
  dl_iterate_phdr(add, &paths);
#endif
  return paths;
}

std::unique_ptr<Child> start_child(const std::string& program, const Strings& arguments,
                                   std::string& reason) {
  std::vector<char*> words{const_cast<char*>(program.c_str())};
  for (const std::string& word : arguments) words.push_back(const_cast<char*>(word.c_str()));
  words.push_back(nullptr);
  std::array<int, 2> ends{};
  if (pipe(ends.data()) != 0) {
    reason = std::strerror(errno);
    return nullptr;
  }
  for (const int end : ends) fcntl(end, F_SETFD, FD_CLOEXEC);
  pid_t id = 0;
  const int status = spawn(id, words.data(), ends[1]);
  close(ends[1]);
  if (status == 0) return std::make_unique<PosixChild>(id, ends[0]);
  close(ends[0]);
  reason = std::strerror(status);
  return nullptr;
}

std::FILE* become_probe() {
  const rlimit none{0, 0};
  setrlimit(RLIMIT_CORE, &none);
#ifdef __linux__
  prctl(PR_SET_PDEATHSIG, SIGKILL);
#endif
  return fdopen(dup(STDOUT_FILENO), "w");
}

}  // namespace tnr::gpu

#endif
