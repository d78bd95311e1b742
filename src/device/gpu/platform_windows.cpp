#include "device/gpu/platform.h"

#ifdef _WIN32

#undef _WIN32_WINNT
#define _WIN32_WINNT 0x0A00
#define WIN32_LEAN_AND_MEAN
#include <windows.h>

#include <fcntl.h>
#include <io.h>
#include <psapi.h>

#include <algorithm>

#include "core/error.h"
#include "device/gpu/text.h"

namespace tnr::gpu {
namespace {

constexpr DWORD kLongestText = 32768;
constexpr DWORD kNoPopups = SEM_FAILCRITICALERRORS | SEM_NOGPFAULTERRORBOX | SEM_NOOPENFILEERRORBOX;

struct HandleCloser {
  void operator()(HANDLE handle) const { CloseHandle(handle); }
};
using OwnedHandle = std::unique_ptr<void, HandleCloser>;

// While it lives, a damaged file or an empty drive gives this thread an error and no dialog.
class NoPopups {
 public:
  NoPopups() { SetThreadErrorMode(kNoPopups, &saved_mode_); }
  NoPopups(const NoPopups&) = delete;
  NoPopups& operator=(const NoPopups&) = delete;
  ~NoPopups() { SetThreadErrorMode(saved_mode_, nullptr); }

 private:
  DWORD saved_mode_ = 0;
};

// The loader wants backslashes.
std::wstring wide(std::string path) {
  std::replace(path.begin(), path.end(), '/', '\\');
  const int size = static_cast<int>(path.size());
  std::wstring text(size, L'\0');
  text.resize(MultiByteToWideChar(CP_UTF8, 0, path.data(), size, text.data(), size));
  return text;
}

std::string narrow(std::wstring text) {
  std::replace(text.begin(), text.end(), L'\\', L'/');
  const int size = static_cast<int>(text.size());
  std::string path(size * 3, '\0');
  path.resize(
      WideCharToMultiByte(CP_UTF8, 0, text.data(), size, path.data(), size * 3, nullptr, nullptr));
  return path;
}

// For the calls that fill a buffer and return the length.
template <class Fill>
std::string filled(const Fill& fill) {
  std::wstring text(kLongestText, L'\0');
  const DWORD length = fill(text.data());
  text.resize(length < kLongestText ? length : 0);
  return narrow(text);
}

std::string last_error() { return join({"Windows error ", GetLastError()}); }

OwnedHandle open_for_facts(const std::string& path) {
  const NoPopups quiet;
  HANDLE file =
      CreateFileW(wide(path).c_str(), 0, FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE,
                  nullptr, OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS, nullptr);
  return OwnedHandle(file == INVALID_HANDLE_VALUE ? nullptr : file);
}

class WindowsChild final : public Child {
 public:
  WindowsChild(HANDLE process, OwnedHandle output)
      : process_(process), job_(CreateJobObjectW(nullptr, nullptr)), output_(std::move(output)) {
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits{};
    limits.BasicLimitInformation.LimitFlags =
        JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE | JOB_OBJECT_LIMIT_DIE_ON_UNHANDLED_EXCEPTION;
    SetInformationJobObject(job_.get(), JobObjectExtendedLimitInformation, &limits, sizeof limits);
    AssignProcessToJobObject(job_.get(), process);
  }

  ~WindowsChild() override {
    TerminateProcess(process_.get(), 1);
    WaitForSingleObject(process_.get(), 2000);
  }

  std::string read() override {
    DWORD count = 0;
    if (!PeekNamedPipe(output_.get(), nullptr, 0, nullptr, &count, nullptr) || count == 0) {
      WaitForSingleObject(process_.get(), 10);
      return {};
    }
    std::string text(count, '\0');
    text.resize(ReadFile(output_.get(), text.data(), count, &count, nullptr) ? count : 0);
    return text;
  }

  std::string ending() override {
    if (WaitForSingleObject(process_.get(), 0) == WAIT_TIMEOUT) return {};
    DWORD status = 0;
    GetExitCodeProcess(process_.get(), &status);
    char text[32];
    std::snprintf(text, sizeof text, status > 0xFFFF ? "exception 0x%lX" : "exit status %lu",
                  status);
    return text;
  }

 private:
  OwnedHandle process_, job_, output_;
};

}  // namespace

std::string variable(const char* name) {
  return filled([&](wchar_t* text) {
    return GetEnvironmentVariableW(wide(name).c_str(), text, kLongestText);
  });
}

bool has_variable(const char* name) {
  return GetEnvironmentVariableW(wide(name).c_str(), nullptr, 0) > 0;
}

std::string host_name() { return variable("COMPUTERNAME"); }

FileInfo file_info(const std::string& path) {
  const OwnedHandle file = open_for_facts(path);
  BY_HANDLE_FILE_INFORMATION facts{};
  if (!file || !GetFileInformationByHandle(file.get(), &facts)) return {};
  const bool is_folder = (facts.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY) != 0;
  const auto whole = [](uint64_t high, uint64_t low) {
    return static_cast<int64_t>(high << 32 | low);
  };
  return {!is_folder, is_folder, whole(facts.nFileSizeHigh, facts.nFileSizeLow),
          whole(facts.ftLastWriteTime.dwHighDateTime, facts.ftLastWriteTime.dwLowDateTime)};
}

std::string real_path(const std::string& path) {
  const OwnedHandle file = open_for_facts(path);
  if (!file) return {};
  const std::string real = filled(
      [&](wchar_t* text) { return GetFinalPathNameByHandleW(file.get(), text, kLongestText, 0); });
  if (starts_with(real, "//?/UNC/")) return "/" + real.substr(7);
  return starts_with(real, "//?/") ? real.substr(4) : path;
}

Strings list_folder(const std::string& folder) {
  Strings names;
  const NoPopups quiet;
  WIN32_FIND_DATAW entry;
  HANDLE entries = FindFirstFileW(wide(folder + "/*").c_str(), &entry);
  if (entries == INVALID_HANDLE_VALUE) return names;
  do {
    if (entry.cFileName[0] != L'.') names.push_back(narrow(entry.cFileName));
  } while (FindNextFileW(entries, &entry));
  FindClose(entries);
  return names;
}

void make_folder(const std::string& folder) { CreateDirectoryW(wide(folder).c_str(), nullptr); }

std::FILE* open_file(const std::string& path, bool for_writing) {
  return _wfopen(wide(path).c_str(), for_writing ? L"wb" : L"rb");
}

bool seek_file(std::FILE* file, int64_t offset) { return _fseeki64(file, offset, SEEK_SET) == 0; }

bool replace_file(const std::string& from, const std::string& to) {
  return MoveFileExW(wide(from).c_str(), wide(to).c_str(), MOVEFILE_REPLACE_EXISTING);
}

bool remove_file(const std::string& path) { return DeleteFileW(wide(path).c_str()); }

void* open_library(const std::string& path, std::string& reason) {
  const std::wstring file = wide(path);
  AddDllDirectory(file.substr(0, file.rfind(L'\\')).c_str());
  const NoPopups quiet;
  HMODULE library = LoadLibraryExW(file.c_str(), nullptr, LOAD_WITH_ALTERED_SEARCH_PATH);
  if (library == nullptr) {
    reason = GetLastError() == ERROR_PROC_NOT_FOUND ? "undefined symbol" : last_error();
  }
  return library;
}

void* find_symbol(void* library, const char* name) {
  return reinterpret_cast<void*>(GetProcAddress(static_cast<HMODULE>(library), name));
}

Strings loaded_libraries() {
  std::vector<HMODULE> libraries(4096);
  DWORD bytes = 0;
  K32EnumProcessModules(GetCurrentProcess(), libraries.data(),
                        static_cast<DWORD>(libraries.size() * sizeof(HMODULE)), &bytes);
  libraries.resize(std::min(libraries.size(), bytes / sizeof(HMODULE)));
  Strings paths;
  for (HMODULE library : libraries) {
    paths.push_back(
        filled([&](wchar_t* text) { return GetModuleFileNameW(library, text, kLongestText); }));
  }
  return paths;
}

std::unique_ptr<Child> start_child(const std::string& program, const Strings& arguments,
                                   std::string& reason) {
  HANDLE read_end = nullptr, write_end = nullptr;
  if (!CreatePipe(&read_end, &write_end, nullptr, 1 << 16)) {
    reason = last_error();
    return nullptr;
  }
  OwnedHandle output(read_end), childs_end(write_end);
  SetHandleInformation(write_end, HANDLE_FLAG_INHERIT, HANDLE_FLAG_INHERIT);
  STARTUPINFOW startup{};
  startup.cb = sizeof startup;
  startup.dwFlags = STARTF_USESTDHANDLES;
  startup.hStdOutput = startup.hStdError = write_end;
  const std::string words = "tnr_probe " + joined(arguments, " ");
  std::wstring command(words.begin(), words.end());
  PROCESS_INFORMATION started{};
  const NoPopups quiet;
  // Suspended, so that it is in its job before it can start anything.
  if (!CreateProcessW(wide(program).c_str(), command.data(), nullptr, nullptr, TRUE,
                      CREATE_NO_WINDOW | CREATE_SUSPENDED, nullptr, nullptr, &startup, &started)) {
    reason = last_error();
    return nullptr;
  }
  const OwnedHandle thread(started.hThread);
  auto child = std::make_unique<WindowsChild>(started.hProcess, std::move(output));
  ResumeThread(started.hThread);
  return child;
}

std::FILE* become_probe() {
  SetErrorMode(kNoPopups);
  const int stream = _dup(1);
  _setmode(stream, _O_BINARY);
  return _fdopen(stream, "wb");
}

}  // namespace tnr::gpu

#endif
