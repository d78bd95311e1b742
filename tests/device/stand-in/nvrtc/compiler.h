// Compiles a CUDA program as host C++.
#ifndef STAND_IN_NVRTC_COMPILER_H
#define STAND_IN_NVRTC_COMPILER_H

#include <map>
#include <string>
#include <vector>

namespace stand_in {

struct Sources {
  std::string name, text;
  std::map<std::string, std::string> headers;
};

struct Compiled {
  std::string object;  // empty after a failure
  std::string log;
};

Compiled compile_for_host(const std::string& prelude, const Sources& sources,
                          std::vector<std::string> flags, int architecture);

}  // namespace stand_in

#endif
