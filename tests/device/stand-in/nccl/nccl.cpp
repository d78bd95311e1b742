// NCCL's non-blocking communicators, and sums between the processes of one machine. It takes the
// least helpful course that NCCL's manual allows: each call is "in progress" at first, and a lost
// rank is never reported, so a sum without it never ends.
#include <nccl.h>

#include <atomic>
#include <cstring>
#include <filesystem>
#include <memory>
#include <utility>

#include "common/api.h"
#include "common/baked.h"
#include "common/services.h"
#include "nccl/meeting.h"

namespace stand_in {

enum class Phase { kJoining, kReady, kEnqueueing, kFinalizing, kFinalized };

struct Sum {
  const void* from;
  void* to;
  size_t bytes;
  ncclDataType_t type;
  CUstream_st* stream;
  int64_t stream_length;
};

// Queued work shares it, and may outlive the communicator.
struct Rank {
  Meeting meeting;
  Attachment card{};
  Phase phase = Phase::kJoining;
  bool was_asked = false;  // since the phase began
  Sum next{};
  int sums = 0;
  std::atomic<int> error{ncclSuccess};
  std::atomic<bool> is_aborted{false};
};

namespace {

std::string& last_error() {
  static auto* const text = new std::string;
  return *text;
}

const Services& driver() {
  auto* services = driver_function<const Services*()>("tnr_stand_in_services");
  require(services != nullptr, ncclUnhandledCudaError, "the stand-in driver is not loaded");
  return *services();
}

// `otherwise` replaces the driver's status.
template <class Call>
auto with_driver(int otherwise, const Call& call) {
  try {
    return call(driver());
  } catch (Refusal& refusal) {
    refusal.status = otherwise;
    throw;
  }
}

template <class T>
void add_up(const std::vector<std::string>& parts, void* to, size_t bytes) {
  for (size_t at = 0; at < bytes; at += sizeof(T)) {
    T total = made_wrong("sum") ? 1 : 0;
    for (const std::string& part : parts) {
      T value;
      std::memcpy(&value, part.data() + at, sizeof value);
      total += value;
    }
    static_cast<T*>(to)[at / sizeof(T)] = total;
  }
}

void collect(const Rank& rank, const Sum& sum, int number) {
  const Meeting& meeting = rank.meeting;
  if (rank.is_aborted) return static_cast<void>(std::memset(sum.to, 0xff, sum.bytes));
  std::vector<std::string> parts;
  for (int from = 0; from < meeting.size; ++from) {
    const std::string& part = parts.emplace_back(meeting.read(std::to_string(number), from));
    require(part.size() == sum.bytes + 1 && part.back() == static_cast<char>(sum.type),
            cudaErrorLaunchFailure, "the ranks give different counts or types");
  }
  require(std::memcmp(parts[meeting.rank].data(), sum.from, sum.bytes) == 0, cudaErrorLaunchFailure,
          "an array was changed during its sum");
  const auto add = sum.type == ncclInt32     ? add_up<int32_t>
                   : sum.type == ncclInt64   ? add_up<int64_t>
                   : sum.type == ncclFloat32 ? add_up<float>
                                             : add_up<double>;
  add(parts, sum.to, sum.bytes);
  // Every rank has offered this sum, so all are done with the one before.
  std::remove(meeting.file(std::to_string(number - 1), meeting.rank).c_str());
}

void enqueue_sum(const std::shared_ptr<Rank>& rank) {
  const Sum sum = rank->next;
  require(driver().length_of(sum.stream) == sum.stream_length, ncclInvalidUsage,
          "the stream was given work while a call was in progress");
  const int number = ++rank->sums;
  const std::string topic = std::to_string(number);
  const bool is_lost = number == number_setting("LOSE_SUM");
  const auto offer = [=] {
    if (is_lost) rank->error = ncclRemoteError;
    if (is_lost || rank->is_aborted) return;
    const std::string bytes(static_cast<const char*>(sum.from), sum.bytes);
    rank->meeting.post(topic, bytes + static_cast<char>(sum.type));
  };
  driver().enqueue_exchange(
      sum.stream, offer, [=] { return rank->is_aborted || rank->meeting.has_all(topic); },
      [=] { collect(*rank, sum, number); });
}

// Each rank's note is "SIZE VERSION@CARD".
void check_ranks(const Meeting& meeting) {
  std::set<std::string> settings, cards;
  for (int from = 0; from < meeting.size; ++from) {
    const auto fields = split(meeting.read("join", from), '@');
    settings.insert(fields.at(0));
    require(cards.insert(fields.at(1)).second, ncclInvalidUsage, "two ranks share a card");
  }
  require(settings.size() == 1, ncclInvalidUsage, "the ranks differ in their number or version");
}

void begin(Rank& rank, Phase phase) {
  rank.phase = phase;
  rank.was_asked = false;
}

ncclResult_t state_of(const std::shared_ptr<Rank>& rank) {
  const Phase phase = rank->phase;
  if (rank->error != ncclSuccess) return static_cast<ncclResult_t>(rank->error.load());
  if (phase == Phase::kReady || phase == Phase::kFinalized) return ncclSuccess;
  if (!std::exchange(rank->was_asked, true)) return ncclInProgress;
  if (phase == Phase::kJoining && !rank->meeting.has_all("join")) return ncclInProgress;
  if (phase == Phase::kFinalizing && !rank->meeting.has_all("final")) return ncclInProgress;
  try {
    if (phase == Phase::kJoining) check_ranks(rank->meeting);
    if (phase == Phase::kEnqueueing) enqueue_sum(rank);
    rank->phase = phase == Phase::kFinalizing ? Phase::kFinalized : Phase::kReady;
  } catch (const Refusal& refusal) {
    complain("in the background", last_error() = refusal.reason);
    rank->error = refusal.status;
  }
  return static_cast<ncclResult_t>(rank->error.load());
}

void require_ready(const Rank& rank) {
  require(rank.error == ncclSuccess, rank.error, "a failed communicator can only be aborted");
  require(rank.phase == Phase::kReady, ncclInvalidArgument,
          "the communicator is finalized, or its last call is still in progress");
}

// The last rank to go clears up.
void depart(const Meeting& meeting) {
  meeting.post("gone", "");
  std::error_code ignored;
  if (meeting.has_all("gone")) std::filesystem::remove_all(meeting.folder, ignored);
}

template <class Body>
ncclResult_t started(const char* function, const Body& body) {
  const auto result = answer<ncclResult_t>(function, body);
  return result == ncclSuccess ? ncclInProgress : result;
}

}  // namespace
}  // namespace stand_in

using namespace stand_in;

struct ncclComm {
  std::shared_ptr<Rank> rank;
};
using Communicators = Registry<ncclComm, ncclInvalidArgument>;

ncclResult_t ncclGetVersion(int* version) {
  const Version own = kBaked.nccl;
  const int code = NCCL_VERSION(own.major, own.minor, own.patch);
  return answer<ncclResult_t>(__func__, [&] { give(version, code, ncclInvalidArgument); });
}

const char* ncclGetErrorString(ncclResult_t result) {
  if (result == ncclRemoteError) return "another rank or the network failed";
  return result == ncclInvalidUsage ? "invalid usage" : "an error of the stand-in";
}

const char* ncclGetLastError(ncclComm_t /*comm*/) { return last_error().c_str(); }

ncclResult_t ncclGetUniqueId(ncclUniqueId* id) {
  return answer<ncclResult_t>(__func__, [&] {
    const std::string folder = std::filesystem::temp_directory_path() / "nccl-XXXXXX";
    give(id, ncclUniqueId{}, ncclInvalidArgument);
    folder.copy(id->internal, sizeof id->internal - 1);
    require(mkdtemp(id->internal) != nullptr, ncclSystemError, "TMPDIR is too long or read-only");
  });
}

ncclResult_t ncclCommInitRankConfig(ncclComm_t* comm, int size, ncclUniqueId id, int own,
                                    ncclConfig_t* config) {
  return started(__func__, [&] {
    give(comm, nullptr, ncclInvalidArgument);
    require(own >= 0 && own < size, ncclInvalidArgument, "the rank is out of range");
    require(config != nullptr && config->magic == 0xcafebeef, ncclInvalidArgument,
            "the configuration is not initialised");
    require(config->version >= NCCL_VERSION(2, 14, 0) && config->blocking == 0, ncclInvalidArgument,
            "a blocking communicator cannot be aborted safely, and is not modelled");
    const auto rank = std::make_shared<Rank>();
    rank->card = with_driver(ncclUnhandledCudaError, [](auto& cuda) { return cuda.attach(); });
    require(rank->card.driver_version / 1000 >= kBaked.cuda.major, ncclUnhandledCudaError,
            "the driver is too old for this library");
    rank->meeting = {{id.internal, strnlen(id.internal, sizeof id.internal)}, own, size};
    require(std::filesystem::is_directory(rank->meeting.folder), ncclSystemError,
            "the id is not from ncclGetUniqueId, or has been used");
    require(!rank->meeting.has("join", own), ncclInvalidUsage, "two processes have one rank");
    rank->meeting.post("join", std::to_string(size) + " " + std::to_string(kBaked.nccl.number()) +
                                   "@" + std::to_string(rank->card.slot));
    *comm = Communicators::all().add({rank});
  });
}

ncclResult_t ncclCommGetAsyncError(ncclComm_t comm, ncclResult_t* state) {
  return answer<ncclResult_t>(__func__, [&] {
    give(state, state_of(Communicators::all().at(comm).rank), ncclInvalidArgument);
  });
}

ncclResult_t ncclAllReduce(const void* from, void* to, size_t count, ncclDataType_t type,
                           ncclRedOp_t operation, ncclComm_t comm, cudaStream_t stream) {
  return started(__func__, [&] {
    Rank& rank = *Communicators::all().at(comm).rank;
    require_ready(rank);
    const bool is_wide = type == ncclInt64 || type == ncclFloat64;
    require(operation == ncclSum && (is_wide || type == ncclInt32 || type == ncclFloat32),
            ncclInvalidArgument, "this operation or type is not modelled");
    const size_t width = is_wide ? 8 : 4;
    with_driver(ncclInvalidArgument, [&](const Services& cuda) {
      cuda.check_stream(rank.card.context, stream);
      for (const void* data : {from, static_cast<const void*>(to)}) {
        require(reinterpret_cast<uintptr_t>(data) % width == 0, 0, "an array is misaligned");
        cuda.check_device_range(data, count * width);
      }
      rank.next = {from, to, count * width, type, stream, cuda.length_of(stream)};
    });
    begin(rank, Phase::kEnqueueing);
  });
}

ncclResult_t ncclCommFinalize(ncclComm_t comm) {
  return started(__func__, [&] {
    Rank& rank = *Communicators::all().at(comm).rank;
    require_ready(rank);
    rank.meeting.post("final", "");
    begin(rank, Phase::kFinalizing);
  });
}

ncclResult_t ncclCommDestroy(ncclComm_t comm) {
  return answer<ncclResult_t>(__func__, [&] {
    const Rank& rank = *Communicators::all().at(comm).rank;
    require(rank.phase == Phase::kFinalized, ncclInvalidUsage,
            "destroying a communicator that is not finalized may hang");
    depart(rank.meeting);
    Communicators::all().remove(comm);
  });
}

ncclResult_t ncclCommAbort(ncclComm_t comm) {
  return answer<ncclResult_t>(__func__, [&] {
    Rank& rank = *Communicators::all().at(comm).rank;
    rank.is_aborted = true;
    depart(rank.meeting);
    Communicators::all().remove(comm);
  });
}
