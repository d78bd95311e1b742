// Asks the real cuDNN, which has the stand-in's SONAMEs and so runs in a process of its own.
#include <sys/socket.h>

#include "common/process.h"
#include "cudnn/parts.h"

namespace stand_in::cudnn {
namespace {

// The process ends when this one closes the socket, by exiting.
int start_real_cudnn() {
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0) return -1;
  const char* home = std::getenv("CUDA_HOME");
  start_program({std::string(kBaked.folder) + "/real-cudnn",
                 home != nullptr && *home != '\0' ? home : "/usr/local/cuda"},
                ends[1]);
  close(ends[1]);
  return ends[0];
}

Reply ask_real_cudnn(const Question& question) {
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  static const int socket = start_real_cudnn();
  Reply reply{};
  require(TEMP_FAILURE_RETRY(send(socket, &question, sizeof question, MSG_NOSIGNAL)) > 0 &&
              TEMP_FAILURE_RETRY(recv(socket, &reply, sizeof reply, MSG_TRUNC)) == sizeof reply,
          CUDNN_STATUS_INTERNAL_ERROR, "the real cuDNN cannot be loaded, or does not answer");
  return reply;
}

}  // namespace

void confirm_with_real_cudnn(const Question& question, const Sizes& output) {
  if (number_setting("REAL_CUDNN") == 0) return;
  const Reply reply = ask_real_cudnn(question);
  require(reply.status == CUDNN_STATUS_SUCCESS, reply.status, "the real cuDNN refuses this");
  require(reply.output == output, kBadParam, "the real cuDNN gives other output sizes");
}

}  // namespace stand_in::cudnn
