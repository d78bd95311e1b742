// This process's place among the ranks, and all that passes between them.
#ifndef TNR_MPI_JOB_H
#define TNR_MPI_JOB_H

// MPI's C interface alone.
#define OMPI_SKIP_MPICXX 1
#define MPICH_SKIP_MPICXX 1
#include <mpi.h>
#include <tnr/api.h>

#include <chrono>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <string>
#include <vector>

namespace tnr::mpi {

struct Place {
  int rank = 0;
  int size = 1;
  int local_rank = 0;
  int local_size = 1;
  int machine = 0;  // the first rank on this machine
};

// Starts MPI, which a process can do only once, and so is never destroyed. It is for R's thread.
//
// Every rank makes the same exchanges in the same order. None blocks: a wait ends with a
// std::runtime_error on an interrupt, or when another rank has left. MPI cannot cancel an exchange,
// so the job is broken from then on, and can only be aborted.
class Job {
 public:
  explicit Job(std::function<bool()> is_interrupted);
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;

  const Place& place() const { return place_; }
  double bytes_summed() const { return bytes_summed_; }

  // Every rank's text, by rank.
  std::vector<std::string> gather(const std::string& own);
  // Sums host memory in place. `sum` may come while started sums are under way.
  void sum(const tnr_buffer& buffer);
  void start_sum(const tnr_buffer& buffer);
  void finish_sums();

  // Bracket sums that go by another route, whose waits call `watch`.
  void begin_outside_sum(const tnr_buffer& buffer);
  void end_outside_sums() { has_outside_sums_ = false; }
  bool has_outside_sums() const { return has_outside_sums_; }
  void watch();

  // Breaks the job if sums are under way.
  void abandon() noexcept;
  // As the process exits. After a success it waits for the others; else it ends them.
  void leave(int status) noexcept;
  void abort(int status) noexcept;

 private:
  using Clock = std::chrono::steady_clock;
  using Requests = std::vector<MPI_Request>;

  // MPI fills `result`, so it writes to no memory that an abandoned step has freed.
  struct Sum {
    void* data = nullptr;
    size_t bytes = 0;
    std::vector<char> result;
  };

  void begin_exchange();
  void post(const tnr_buffer& buffer, Sum& sum, Requests& requests);
  void wait(Requests& requests);
  void read_notices();
  void keep_sums_moving();
  void check(int code);
  [[noreturn]] void fail(const std::string& reason);
  bool is_forked() const;

  Place place_;
  std::function<bool()> is_interrupted_;
  int64_t process_;
  MPI_Comm talk_ = MPI_COMM_NULL;
  MPI_Comm sums_ = MPI_COMM_NULL;
  Clock::time_point next_look_;
  double bytes_summed_ = 0;
  bool has_outside_sums_ = false;

  // A rank that leaves tells the others how many exchanges it has made.
  int64_t exchanges_ = 0;
  int ranks_left_ = 0;
  int first_to_leave_ = -1;
  int64_t exchanges_of_first_ = 0;

  // These outlive a failed wait, as MPI may still use them.
  std::string sent_, received_;
  int64_t sent_size_ = 0;
  std::vector<int64_t> sizes_;
  std::vector<int> counts_, offsets_;
  Sum single_;
  std::vector<Sum> buckets_;
  size_t bucket_count_ = 0;

  // Guards MPI itself and what follows, which the thread that keeps sums moving shares.
  std::recursive_mutex mutex_;
  std::condition_variable_any has_work_;
  Requests moving_;
  int moving_code_ = MPI_SUCCESS;
  std::string failure_;
};

}  // namespace tnr::mpi

#endif
