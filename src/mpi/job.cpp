#include "mpi/job.h"

#include <algorithm>
#include <climits>
#include <cstring>
#include <stdexcept>
#include <thread>
#include <utility>

#include "core/process.h"

namespace tnr::mpi {
namespace {

using namespace std::chrono_literals;

constexpr int kLeftTag = 1;
constexpr int64_t kMostInOneSum = 1 << 26;  // MPI counts in ints
constexpr auto kBetweenLooks = 50ms;
constexpr auto kBetweenNudges = 250us;

struct Element {
  MPI_Datatype type;
  size_t bytes;
};

Element element_of(const tnr_buffer& buffer) {
  switch (buffer.dtype) {
    case TNR_FLOAT32:
      return {MPI_FLOAT, 4};
    case TNR_FLOAT64:
      return {MPI_DOUBLE, 8};
    case TNR_INT32:
      return {MPI_INT32_T, 4};
    case TNR_INT64:
      return {MPI_INT64_T, 8};
    default:
      throw std::runtime_error("The ranks can sum only numbers.");
  }
}

// A short wait must end promptly, and a long one must leave the core to others.
void give_way(std::chrono::steady_clock::duration waited) {
  if (waited < 20ms) {
    std::this_thread::yield();
  } else {
    std::this_thread::sleep_for(waited < 2s ? 50us : 1000us);
  }
}

int test_all(std::vector<MPI_Request>& requests) {
  int done = 0;
  const int code =
      MPI_Testall(static_cast<int>(requests.size()), requests.data(), &done, MPI_STATUSES_IGNORE);
  if (done != 0 || code != MPI_SUCCESS) requests.clear();
  return code;
}

}  // namespace

Job::Job(std::function<bool()> is_interrupted)
    : is_interrupted_(std::move(is_interrupted)), process_(process_id()) {
  int started = 0;
  MPI_Initialized(&started);
  if (started != 0) {
    throw std::runtime_error(
        "Another package has already started MPI, and tnr cannot share it.\n"
        "Run this script without that package.");
  }
  int threading = MPI_THREAD_SINGLE;
  check(MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &threading));
  check(MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN));
  check(MPI_Comm_dup(MPI_COMM_WORLD, &talk_));
  check(MPI_Comm_dup(MPI_COMM_WORLD, &sums_));
  check(MPI_Comm_rank(talk_, &place_.rank));
  check(MPI_Comm_size(talk_, &place_.size));

  MPI_Comm local = MPI_COMM_NULL;
  check(MPI_Comm_split_type(talk_, MPI_COMM_TYPE_SHARED, place_.rank, MPI_INFO_NULL, &local));
  check(MPI_Comm_rank(local, &place_.local_rank));
  check(MPI_Comm_size(local, &place_.local_size));
  check(MPI_Allreduce(&place_.rank, &place_.machine, 1, MPI_INT, MPI_MIN, local));
  check(MPI_Comm_free(&local));

  if (threading >= MPI_THREAD_SERIALIZED) std::thread([this] { keep_sums_moving(); }).detach();
}

// Most MPIs move data only inside their calls, so without this no sum would overlap the backward
// pass.
void Job::keep_sums_moving() {
  block_signals_on_this_thread();
  std::unique_lock lock(mutex_);
  for (;;) {
    has_work_.wait(lock, [&] { return !moving_.empty(); });
    if (const int code = test_all(moving_); code != MPI_SUCCESS) moving_code_ = code;
    lock.unlock();
    std::this_thread::sleep_for(kBetweenNudges);
    lock.lock();
  }
}

std::vector<std::string> Job::gather(const std::string& own) {
  begin_exchange();
  const std::lock_guard lock(mutex_);
  sent_ = own;
  sent_size_ = static_cast<int64_t>(own.size());
  sizes_.assign(place_.size, 0);
  Requests requests(1);
  check(MPI_Iallgather(&sent_size_, 1, MPI_INT64_T, sizes_.data(), 1, MPI_INT64_T, talk_,
                       requests.data()));
  wait(requests);

  counts_.clear();
  offsets_.clear();
  int total = 0;
  for (const int64_t size : sizes_) {
    if (size > INT_MAX - total) {
      throw std::runtime_error(
          "The ranks have more than 2 GiB to tell each other at once.\n"
          "Use fewer rows, or a lower options(tnr.pool_bytes = ).");
    }
    offsets_.push_back(total);
    counts_.push_back(static_cast<int>(size));
    total += counts_.back();
  }
  received_.resize(total);
  requests.resize(1);
  check(MPI_Iallgatherv(sent_.data(), counts_[place_.rank], MPI_BYTE, received_.data(),
                        counts_.data(), offsets_.data(), MPI_BYTE, talk_, requests.data()));
  wait(requests);

  std::vector<std::string> texts(place_.size);
  for (int i = 0; i < place_.size; ++i) texts[i] = received_.substr(offsets_[i], counts_[i]);
  std::string().swap(sent_);
  std::string().swap(received_);
  return texts;
}

void Job::sum(const tnr_buffer& buffer) {
  begin_exchange();
  const std::lock_guard lock(mutex_);
  Requests requests;
  post(buffer, single_, requests);
  wait(requests);
  std::copy_n(single_.result.data(), single_.bytes, static_cast<char*>(single_.data));
}

void Job::start_sum(const tnr_buffer& buffer) {
  begin_exchange();
  const std::lock_guard lock(mutex_);
  if (bucket_count_ == buckets_.size()) buckets_.emplace_back();
  post(buffer, buckets_[bucket_count_++], moving_);
  has_work_.notify_one();
}

void Job::finish_sums() {
  if (bucket_count_ == 0) return;
  const std::lock_guard lock(mutex_);
  check(moving_code_);
  wait(moving_);
  for (size_t i = 0; i < bucket_count_; ++i) {
    std::copy_n(buckets_[i].result.data(), buckets_[i].bytes, static_cast<char*>(buckets_[i].data));
  }
  bucket_count_ = 0;
}

void Job::begin_outside_sum(const tnr_buffer& buffer) {
  begin_exchange();
  has_outside_sums_ = true;
  bytes_summed_ += static_cast<double>(buffer.count * element_of(buffer).bytes);
}

void Job::begin_exchange() {
  if (is_forked()) {
    throw std::runtime_error(
        "A forked process, as in mclapply(), is not a rank.\nFit there without `distribute`.");
  }
  if (!failure_.empty()) throw std::runtime_error(failure_);
  ++exchanges_;
}

void Job::post(const tnr_buffer& buffer, Sum& sum, Requests& requests) {
  const Element element = element_of(buffer);
  sum.data = buffer.data;
  sum.bytes = buffer.count * element.bytes;
  if (sum.result.size() < sum.bytes) sum.result.resize(sum.bytes);
  bytes_summed_ += static_cast<double>(sum.bytes);
  for (int64_t first = 0; first < buffer.count; first += kMostInOneSum) {
    const int count = static_cast<int>(std::min(kMostInOneSum, buffer.count - first));
    const size_t offset = first * element.bytes;
    check(MPI_Iallreduce(static_cast<char*>(sum.data) + offset, sum.result.data() + offset, count,
                         element.type, MPI_SUM, sums_, &requests.emplace_back()));
  }
}

void Job::wait(Requests& requests) {
  const Clock::time_point start = Clock::now();
  for (check(test_all(requests)); !requests.empty(); check(test_all(requests))) {
    watch();
    give_way(Clock::now() - start);
  }
}

void Job::watch() {
  if (Clock::now() < next_look_) return;
  next_look_ = Clock::now() + kBetweenLooks;
  const std::lock_guard lock(mutex_);
  if (is_interrupted_()) fail("This rank was interrupted while it waited for the others.");
  read_notices();
  if (ranks_left_ > 0 && exchanges_of_first_ < exchanges_) {
    fail("Rank " + std::to_string(first_to_leave_) +
         " has ended, but the others still need it.\n"
         "Every rank must make the same calls of tnr_fit(distribute = ).");
  }
}

void Job::read_notices() {
  for (;;) {
    int has_come = 0;
    MPI_Status status;
    check(MPI_Iprobe(MPI_ANY_SOURCE, kLeftTag, talk_, &has_come, &status));
    if (has_come == 0) return;
    int64_t count = 0;
    check(MPI_Recv(&count, 1, MPI_INT64_T, status.MPI_SOURCE, kLeftTag, talk_, MPI_STATUS_IGNORE));
    if (ranks_left_++ == 0 || count < exchanges_of_first_) {
      first_to_leave_ = status.MPI_SOURCE;
      exchanges_of_first_ = count;
    }
  }
}

void Job::abandon() noexcept {
  if (is_forked() || (bucket_count_ == 0 && !has_outside_sums_)) return;
  const std::lock_guard lock(mutex_);
  moving_.clear();
  bucket_count_ = 0;
  if (failure_.empty()) failure_ = "A training step failed, and the ranks are out of step.";
}

// MPI_Finalize() may spin, and hears of no failure, so it comes only once every rank has left.
void Job::leave(int status) noexcept {
  if (is_forked()) return;
  abandon();
  if (status != 0 || !failure_.empty()) return abort(status != 0 ? status : 1);
  try {
    const std::lock_guard lock(mutex_);
    Requests notices;
    for (int rank = 0; rank < place_.size; ++rank) {
      if (rank == place_.rank) continue;
      check(MPI_Isend(&exchanges_, 1, MPI_INT64_T, rank, kLeftTag, talk_, &notices.emplace_back()));
    }
    while (!notices.empty() || ranks_left_ < place_.size - 1) {
      check(test_all(notices));
      read_notices();
      std::this_thread::sleep_for(2ms);
    }
    MPI_Finalize();
  } catch (...) {
    abort(1);
  }
}

void Job::abort(int status) noexcept {
  if (is_forked()) return;
  const std::lock_guard lock(mutex_);
  MPI_Abort(MPI_COMM_WORLD, status);
}

void Job::check(int code) {
  if (code == MPI_SUCCESS) return;
  char text[MPI_MAX_ERROR_STRING] = "";
  int length = 0;
  MPI_Error_string(code, text, &length);
  fail(std::string("The link between the ranks has failed. MPI says: ") + text);
}

void Job::fail(const std::string& reason) {
  moving_.clear();
  failure_ = reason;
  throw std::runtime_error(reason);
}

bool Job::is_forked() const { return process_id() != process_; }

}  // namespace tnr::mpi
