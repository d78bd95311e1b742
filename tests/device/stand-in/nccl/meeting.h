// Where the ranks of one communicator meet: a folder in which each posts notes for the others.
#ifndef STAND_IN_NCCL_MEETING_H
#define STAND_IN_NCCL_MEETING_H

#include <unistd.h>

#include <cstdio>
#include <fstream>
#include <iterator>
#include <string>

namespace stand_in {

struct Meeting {
  std::string folder;
  int rank = 0, size = 0;

  std::string file(const std::string& topic, int from) const {
    return folder + "/" + topic + "." + std::to_string(from);
  }

  // A note is there whole or not at all.
  void post(const std::string& topic, const std::string& bytes) const {
    const std::string draft = file("draft", rank);
    std::ofstream(draft, std::ios::binary) << bytes;
    std::rename(draft.c_str(), file(topic, rank).c_str());
  }

  bool has(const std::string& topic, int from) const {
    return access(file(topic, from).c_str(), F_OK) == 0;
  }

  bool has_all(const std::string& topic) const {
    for (int from = 0; from < size; ++from) {
      if (!has(topic, from)) return false;
    }
    return true;
  }

  std::string read(const std::string& topic, int from) const {
    std::ifstream note(file(topic, from), std::ios::binary);
    return {std::istreambuf_iterator<char>(note), {}};
  }
};

}  // namespace stand_in

#endif
