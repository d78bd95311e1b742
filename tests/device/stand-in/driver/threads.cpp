// One fiber a thread. A warp runs until all its threads wait at a barrier or have exited, and only
// then does the next warp start, so a missing barrier reads what has not been written.
#include "driver/threads.h"

#include <algorithm>

#include "driver/execution.h"
#include "driver/fiber.h"
#include "driver/memory.h"

namespace stand_in {
namespace {

constexpr int kWarpSize = 32;
constexpr size_t kThreadStackBytes = 128 << 10;

enum class Progress { kNew, kReady, kAtCollective, kAtBarrier, kExited };

struct Thread {
  Index index;
  Progress progress;
  char* stack;
  void* fiber;
  const void* barrier;
  Collective kind;
  unsigned mask;
  int source;
  Bits value, result;
};

// Global because kernels call back through plain functions.
struct Block {
  Launch launch{};
  void* const* parameters = nullptr;
  std::vector<Thread> threads;
  Thread* current = nullptr;
  void* scheduler = nullptr;
  std::vector<char*> stacks, idle_stacks;
};
auto& active = *new Block;

[[noreturn]] void thread_fault(const Thread& thread, const char* reason) {
  const Index block = active.launch.machine->block;
  device_fault(CUDA_ERROR_LAUNCH_FAILED, "thread (%u, %u, %u) of block (%u, %u, %u) %s",
               thread.index.x, thread.index.y, thread.index.z, block.x, block.y, block.z, reason);
}

Bits suspend(Progress progress) {
  Thread& thread = *active.current;
  thread.progress = progress;
  stand_in_switch(&thread.fiber, active.scheduler);
  return thread.result;
}

int wait_at_barrier(const void* site, bool vote) {
  active.current->barrier = site;
  active.current->value = vote ? 1 : 0;
  return static_cast<int>(suspend(Progress::kAtBarrier));
}

Bits wait_at_collective(Collective kind, unsigned mask, Bits value, int source) {
  Thread& thread = *active.current;
  const auto lane = (&thread - active.threads.data()) % kWarpSize;
  if ((mask >> lane & 1) == 0) thread_fault(thread, "is not in its own mask");
  thread.kind = kind;
  thread.mask = mask;
  thread.value = value;
  thread.source = source;
  return suspend(Progress::kAtCollective);
}

void on_trap(Trap kind, const char* file, unsigned line) {
  switch (kind) {
    case Trap::kMisaligned:
      device_fault(CUDA_ERROR_MISALIGNED_ADDRESS, "%s:%u: a misaligned access", file, line);
    case Trap::kOutOfBounds:
      device_fault(CUDA_ERROR_ILLEGAL_ADDRESS, "%s:%u: an index is outside its array", file, line);
    case Trap::kExplicit:
      device_fault(CUDA_ERROR_LAUNCH_FAILED, "%s:%u: __trap()", file, line);
  }
}

void thread_body() {
  active.launch.entry->call(active.parameters);
  suspend(Progress::kExited);
}

char* take_stack() {
  if (active.idle_stacks.empty()) {
    // Staggered, or the tops of all stacks would compete for the same few cache lines.
    const size_t stagger = active.stacks.size() * 320 % 2048;
    return active.stacks.emplace_back(new_stack(kThreadStackBytes) - stagger);
  }
  char* stack = active.idle_stacks.back();
  active.idle_stacks.pop_back();
  return stack;
}

void resume(Thread& thread) {
  if (thread.progress == Progress::kNew) {
    thread.stack = take_stack();
    thread.fiber = new_fiber(thread.stack, thread_body);
  }
  active.current = &thread;
  active.launch.machine->thread = thread.index;
  stand_in_switch(&active.scheduler, thread.fiber);
  if (thread.progress == Progress::kExited) active.idle_stacks.push_back(thread.stack);
}

int64_t in_order(int64_t i, int64_t count) { return active.launch.reverse ? count - 1 - i : i; }

struct Warp {
  Thread* lanes;
  int size;

  void run() const {
    do {
      for (int i = 0; i < size; ++i) {
        Thread& thread = lanes[in_order(i, size)];
        if (thread.progress == Progress::kNew || thread.progress == Progress::kReady)
          resume(thread);
      }
    } while (complete_a_collective());
  }

  bool complete_a_collective() const {
    const Thread* stuck = nullptr;
    for (int lane = 0; lane < size; ++lane) {
      if (lanes[lane].progress != Progress::kAtCollective) continue;
      if (const unsigned members = gathered(lanes[lane])) {
        exchange(members);
        return true;
      }
      stuck = &lanes[lane];
    }
    if (stuck != nullptr) thread_fault(*stuck, "waits for a lane of its warp that never comes");
    return false;
  }

  // The lanes that take part with this one, or 0 if one of them is elsewhere.
  unsigned gathered(const Thread& first) const {
    unsigned members = 0;
    for (int lane = 0; lane < size; ++lane) {
      const Thread& other = lanes[lane];
      if ((first.mask >> lane & 1) == 0) continue;
      if (other.progress == Progress::kExited) {
        if (first.kind == Collective::kShuffle) thread_fault(first, "shuffles with an exited lane");
        continue;
      }
      if (other.progress != Progress::kAtCollective || other.kind != first.kind ||
          other.mask != first.mask) {
        return 0;
      }
      members |= 1U << lane;
    }
    return members;
  }

  void exchange(unsigned members) const {
    Bits ballot = 0;
    for (int lane = 0; lane < size; ++lane) ballot |= (lanes[lane].value & 1) << lane;
    for (int lane = 0; lane < size; ++lane) {
      Thread& thread = lanes[lane];
      if ((members >> lane & 1) == 0) continue;
      thread.progress = Progress::kReady;
      thread.result = ballot & members;
      if (thread.kind != Collective::kShuffle) continue;
      if (thread.source >= size || (members >> thread.source & 1) == 0) {
        thread_fault(thread, "shuffles from a lane that takes no part");
      }
      thread.result = lanes[thread.source].value;
    }
  }
};

// False once every thread has exited.
bool pass_barrier() {
  const auto first =
      std::find_if(active.threads.begin(), active.threads.end(),
                   [](const Thread& thread) { return thread.progress == Progress::kAtBarrier; });
  if (first == active.threads.end()) return false;
  Bits votes = 0;
  for (const Thread& thread : active.threads) {
    if (thread.progress == Progress::kExited)
      thread_fault(thread, "exits while others wait at a barrier");
    if (thread.barrier != first->barrier)
      thread_fault(thread, "waits at another barrier than others");
    votes += thread.value;
  }
  for (Thread& thread : active.threads) {
    thread.progress = Progress::kReady;
    thread.result = votes;
  }
  return true;
}

void run_block() {
  poison(active.launch.machine->shared_begin, active.launch.machine->shared_end);
  for (Thread& thread : active.threads) thread.progress = Progress::kNew;
  const int count = static_cast<int>(active.threads.size());
  const int warps = (count + kWarpSize - 1) / kWarpSize;
  do {
    for (int i = 0; i < warps; ++i) {
      const int first = static_cast<int>(in_order(i, warps)) * kWarpSize;
      Warp{&active.threads[first], std::min(kWarpSize, count - first)}.run();
    }
  } while (pass_barrier());
}

int64_t volume(Index extent) { return int64_t{extent.x} * extent.y * extent.z; }

Index index_at(int64_t i, Index extent) {
  return {static_cast<unsigned>(i % extent.x), static_cast<unsigned>(i / extent.x % extent.y),
          static_cast<unsigned>(i / extent.x / extent.y)};
}

}  // namespace

void run_grid(const Launch& launch, void* const* parameters) {
  active.launch = launch;
  active.parameters = parameters;
  active.idle_stacks = active.stacks;
  active.threads.resize(volume(launch.block));
  int64_t next = 0;
  for (Thread& thread : active.threads) thread.index = index_at(next++, launch.block);

  Machine& machine = *launch.machine;
  machine.grid_size = launch.grid;
  machine.block_size = launch.block;
  machine.barrier = wait_at_barrier;
  machine.collective = wait_at_collective;
  machine.trap = on_trap;
  const int64_t blocks = volume(launch.grid);
  for (int64_t i = 0; i < blocks; ++i) {
    machine.block = index_at(in_order(i, blocks), launch.grid);
    run_block();
  }
}

}  // namespace stand_in
