#ifndef TNR_MPI_JOINING_LIMIT_H
#define TNR_MPI_JOINING_LIMIT_H

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <future>
#include <thread>

#include "core/process.h"

namespace tnr::mpi {

// Ends the process unless it is destroyed in time. MPI_Init() waits for ever for a rank that has
// already quit, and nothing can make it return.
class JoiningLimit {
 public:
  explicit JoiningLimit(std::chrono::seconds limit)
      : thread_([limit, joined = joined_.get_future()] {
          block_signals_on_this_thread();
          if (joined.wait_for(limit) == std::future_status::ready) return;
          std::fprintf(stderr,
                       "Error: Not every rank has called tnr_mpi() within %lld s.\n"
                       "Call it at the top of the script, or raise TNR_MPI_JOIN_SECONDS.\n",
                       static_cast<long long>(limit.count()));
          std::_Exit(1);
        }) {}
  JoiningLimit(const JoiningLimit&) = delete;
  JoiningLimit& operator=(const JoiningLimit&) = delete;

  ~JoiningLimit() {
    joined_.set_value();
    thread_.join();
  }

 private:
  std::promise<void> joined_;
  std::thread thread_;
};

}  // namespace tnr::mpi

#endif
