#include "nvrtc/compiler.h"

#include <fcntl.h>
#include <sys/wait.h>

#include <filesystem>
#include <fstream>
#include <sstream>

#include "common/api.h"
#include "common/cubin.h"
#include "common/process.h"

namespace stand_in {
namespace {

namespace fs = std::filesystem;
using Files = std::map<std::string, std::string>;
constexpr size_t kNowhere = std::string::npos;

// A barrier is known by its address, so the compiler must not copy or merge branches. GCC's -Og
// does neither, and compiles about as quickly as -O0.
#ifdef __clang__
#define STAND_IN_OPTIMISATION "-O0"
#else
#define STAND_IN_OPTIMISATION "-Og"
#endif

constexpr const char* kHostFlags = STAND_IN_OPTIMISATION
    " -w -pipe -fPIC -shared -nostdinc -nostdlib -fvisibility=hidden -fno-exceptions -fno-rtti "
    "-fno-threadsafe-statics -fno-asynchronous-unwind-tables -fno-stack-protector "
    "-ffp-contract=off -fsanitize=alignment,bounds";

std::string read_file(const fs::path& path) {
  std::ostringstream text;
  text << std::ifstream(path, std::ios::binary).rdbuf();
  return text.str();
}

// Only these go on disk and into the cache's key, so one edit does not recompile every kernel.
void add_included(const std::string& text, const Files& headers, Files& used) {
  for (size_t at = text.find("#include"); at != kNowhere; at = text.find("#include", at + 1)) {
    const size_t begin = text.find_first_of("\"<", at) + 1;
    const auto header = headers.find(text.substr(begin, text.find_first_of("\">", begin) - begin));
    if (header != headers.end() && used.insert(*header).second) {
      add_included(header->second, headers, used);
    }
  }
}

// A STAND_IN_ENTRY for each `__global__ void [__launch_bounds__(...)] name(` of the main source.
std::string entries_of(const std::string& text) {
  std::string entries;
  for (size_t at = text.find("__global__"); at != kNowhere; at = text.find("__global__", at + 1)) {
    std::string bounds;
    size_t open = text.find('(', at);
    if (text.find("__launch_bounds__", at) < open) {
      const size_t close = text.find(')', open);
      bounds = "," + text.substr(open + 1, close - open - 1);
      open = text.find('(', close);
    }
    if (open == kNowhere) break;
    const size_t begin = text.find_last_of(" \n", open) + 1;
    const std::string line =
        text.substr(begin, std::min<size_t>(text.find('\n', open) - begin, 300));
    entries.append("\nSTAND_IN_ENTRY(").append(text, begin, open - begin);
    entries.append(", R\"entry(").append(line).append(")entry\"").append(bounds).append(")");
  }
  return entries + "\n";
}

std::string run_compiler(const std::vector<std::string>& command) {
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) return "the stand-in has no pipe for the compiler";
  const pid_t compiler = start_program(command, ends[1]);
  close(ends[1]);
  std::string log = compiler < 0 ? "the stand-in cannot start " + command[0] : "";
  char buffer[4096];
  for (ssize_t count = 0; (count = TEMP_FAILURE_RETRY(read(ends[0], buffer, sizeof buffer))) > 0;) {
    log.append(buffer, count);
  }
  close(ends[0]);
  if (compiler > 0) TEMP_FAILURE_RETRY(waitpid(compiler, nullptr, 0));
  return log;
}

// Gives the compiler's log. The object appears whole or not at all.
std::string build_object(const Files& files, const std::string& main,
                         std::vector<std::string> command, const fs::path& object) {
  std::string folder = object.string() + "-XXXXXX";
  if (mkdtemp(folder.data()) == nullptr) return "the stand-in cannot write " + folder;
  for (const auto& [name, text] : files) {
    const fs::path path = fs::path(folder) / name;
    fs::create_directories(path.parent_path());
    std::ofstream(path) << text;
  }
  command.insert(command.end(),
                 {"-I" + folder, "-o", folder + "/object", folder + "/" + main, "-lgcc"});
  std::string log = run_compiler(command);
  std::error_code absent_after_a_failure;
  fs::rename(folder + "/object", object, absent_after_a_failure);
  fs::remove_all(folder);
  return log;
}

}  // namespace

Compiled compile_for_host(const std::string& prelude, const Sources& sources,
                          std::vector<std::string> flags, int architecture) {
  const std::string main = "stand-in-program.cpp";
  Files files;
  add_included(sources.text, sources.headers, files);
  files[main] =
      prelude + "#line 1 \"" + sources.name + "\"\n" + sources.text + entries_of(sources.text);

  std::string key;
  for (const auto& [name, text] : files) key.append(name).append(1, '\0').append(text);
  if (key.find("__CUDA_ARCH__") != kNowhere) {
    flags.push_back("-D__CUDA_ARCH__=" + std::to_string(10 * architecture));
  }
  std::vector<std::string> command = split(kHostFlags, ' ');
  command.insert(command.begin(), kBaked.compiler);
  command.insert(command.end(), flags.begin(), flags.end());
  for (const std::string& word : command) key.append(1, '\0').append(word);

  const fs::path object = fs::path(kBaked.folder) / "cache" / std::to_string(checksum_of(key));
  std::string log = fs::exists(object) ? "" : build_object(files, main, command, object);
  return {read_file(object), log};
}

}  // namespace stand_in
