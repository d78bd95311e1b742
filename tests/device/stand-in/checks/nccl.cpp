#include <nccl.h>

#include "checks/check.h"

namespace checks {
namespace {

ncclUniqueId new_id() {
  ncclUniqueId id;
  ok(ncclGetUniqueId(&id));
  return id;
}

// One process plays each rank in turn. The newest one's card is current.
struct Peer : Gpu {
  Peer(ncclUniqueId id, int rank, int size, int card) : Gpu(card) {
    ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
    config.blocking = 0;
    expect(ncclCommInitRankConfig(&comm, size, id, rank, &config) == ncclInProgress);
    ok(cuDevicePrimaryCtxRetain(&context, card));
  }
  Peer(const Peer&) = delete;
  Peer& operator=(const Peer&) = delete;
  ~Peer() { ncclCommAbort(comm); }

  ncclResult_t state() const {
    ncclResult_t result = ncclInProgress;
    for (int i = 0; i < 2; ++i) ok(ncclCommGetAsyncError(comm, &result));
    return result;
  }
  ncclResult_t sum(size_t count = 2) const {
    return ncclAllReduce(data, data, count, ncclFloat32, ncclSum, comm, stream);
  }
  CUresult query() const {
    ok(cuCtxPushCurrent(context));
    return cuStreamQuery(stream);
  }
  void start(size_t count = 2) const {
    ok(state());
    ok(query());
    expect(sum(count) == ncclInProgress);
    ok(state());
  }

  ncclComm_t comm = nullptr;
  CUcontext context = nullptr;
  float* data = upload({1, 2});
};

struct Pair {
  explicit Pair(int second_card = 1) : first(id, 0, 2, 0), second(id, 1, 2, second_card) {}
  ncclUniqueId id = (set("CARDS", "9.0,9.0"), new_id());
  Peer first, second;
};

const Check nccl_sums("a sum waits for every rank, and then is right", "", [] {
  const Pair pair;
  pair.first.start();
  expect(pair.first.query() == CUDA_ERROR_NOT_READY);
  pair.second.start();
  ok(pair.second.query());
  ok(pair.first.query());
  expect(pair.first.download(pair.first.data, 2) == Floats{2, 4});
});

const Check nccl_shared_card("two ranks on one card", "share a card",
                             [] { expect(Pair(0).first.state() == ncclInvalidUsage); });

const Check nccl_too_soon("a call before the last has ended", "still in progress",
                          [] { expect(Peer(new_id(), 0, 1, 0).sum() == ncclInvalidArgument); });

const Check nccl_busy_stream("work on the stream during a call", "was given work", [] {
  const Peer peer(new_id(), 0, 1, 0);
  ok(peer.state());
  expect(peer.sum() == ncclInProgress);
  peer.upload({1});
  expect(peer.state() == ncclInvalidUsage);
});

const Check nccl_counts("unequal counts", "different counts", [] {
  const Pair pair;
  pair.first.start(1);
  pair.first.query();
  pair.second.start(2);
  expect(pair.second.query() == CUDA_ERROR_LAUNCH_FAILED);
});

const Check nccl_changed("an array that is written during its sum", "changed during", [] {
  const Pair pair;
  pair.first.start();
  pair.first.query();
  ok(cuMemsetD8Async(address_of(pair.first.data), 0, 4, nullptr));
  ok(cuStreamSynchronize(nullptr));
  pair.second.start();
  ok(pair.second.query());
  expect(pair.first.query() == CUDA_ERROR_LAUNCH_FAILED);
});

const Check nccl_unfinalized("destroying without finalizing", "not finalized", [] {
  expect(ncclCommDestroy(Peer(new_id(), 0, 1, 0).comm) == ncclInvalidUsage);
});

}  // namespace
}  // namespace checks
