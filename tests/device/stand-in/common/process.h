#ifndef STAND_IN_PROCESS_H
#define STAND_IN_PROCESS_H

#include <spawn.h>
#include <unistd.h>

#include <string>
#include <vector>

#include "common/baked.h"

namespace stand_in {

// Starts a program on one descriptor for all input and output, and gives its id, or -1. It gets
// none of the caller's environment, which points at the stand-in and may preload a sanitizer.
inline pid_t start_program(std::vector<std::string> words, int descriptor) {
  std::vector<char*> arguments;
  arguments.reserve(words.size() + 1);
  for (std::string& word : words) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  std::string path = std::string("PATH=") + kBaked.path;
  std::string no_ccache = "CCACHE_DISABLE=1";
  char* environment[] = {path.data(), no_ccache.data(), nullptr};

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (int standard : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    posix_spawn_file_actions_adddup2(&actions, descriptor, standard);
  }
  pid_t id = -1;
  const int error =
      posix_spawn(&id, arguments[0], &actions, nullptr, arguments.data(), environment);
  posix_spawn_file_actions_destroy(&actions);
  return error == 0 ? id : -1;
}

}  // namespace stand_in

#endif
