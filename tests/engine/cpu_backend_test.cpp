// The table's options and memory, and the thread pool.
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstring>
#include <stdexcept>

#include "cpu/sharing_ledger.h"
#include "cpu/system_limits.h"
#include "cpu/thread_pool.h"
#include "kernel_harness.h"

namespace tnr::test {
namespace {

TEST(CpuBackend, HasEveryPrimitiveAndNothingUnknown) {
  for (int kernel = 0; kernel <= TNR_KERNEL_FOLD; ++kernel) {
    EXPECT_EQ(Cpu::table().has_kernel(kernel), 1) << kernel;
  }
  for (const int kernel : {-1, 63, 1000}) EXPECT_EQ(Cpu::table().has_kernel(kernel), 0);
  Cpu cpu;
  const Array<double> x({2, 2});
  const Call declined{TNR_KERNEL_CROSS_ENTROPY, {x.view()}, {}};
  EXPECT_FALSE(cpu.accepts(declined));
  EXPECT_EQ(cpu.launch(declined), TNR_ERROR_INTERNAL);
}

TEST(CpuBackend, ChecksAndRemembersOptions) {
  Cpu cpu;
  EXPECT_GE(cpu.get("threads"), 1);
  EXPECT_LE(cpu.get("threads"), cpu.get("usable_cores"));
  EXPECT_EQ(cpu.get("instruction_set"), cpu.get("best_instruction_set"));
  EXPECT_EQ(cpu.set("threads", 1024), TNR_OK);
  EXPECT_EQ(cpu.set("threads", 0), TNR_ERROR_ARGUMENT);
  EXPECT_EQ(cpu.set("threads", 1025), TNR_ERROR_ARGUMENT);
  EXPECT_EQ(cpu.get("threads"), 1024);
  EXPECT_EQ(cpu.get("workers"), cpu.get("usable_cores"));
  EXPECT_EQ(cpu.set("instruction_set", cpu.get("best_instruction_set") + 1), TNR_ERROR_ARGUMENT);
  EXPECT_EQ(cpu.set("usable_cores", 1), TNR_ERROR_ARGUMENT);
}

TEST(CpuMemory, RefusesMoreThanTheMachineHas) {
  const Cpu cpu;
  for (const size_t bytes : {size_t{1} << 46, SIZE_MAX}) {
    void* data = nullptr;
    tnr_message message{};
    EXPECT_EQ(Cpu::table().allocate(cpu.context(), bytes, &data, &message), TNR_ERROR_MEMORY);
    EXPECT_NE(std::strstr(message.text, "this process may use"), nullptr) << message.text;
  }
}

#ifdef __linux__
TEST(CpuMemory, RefusesMoreThanIsFree) {
  const Cpu cpu;
  void* data = nullptr;
  tnr_message message{};
  const auto everything = static_cast<size_t>(cpu::memory_limits().total);
  EXPECT_EQ(Cpu::table().allocate(cpu.context(), everything, &data, &message), TNR_ERROR_MEMORY);
  EXPECT_NE(std::strstr(message.text, "is free"), nullptr) << message.text;
}
#endif

void* allocate(const Cpu& cpu, size_t bytes) {
  void* data = nullptr;
  tnr_message message{};
  EXPECT_EQ(Cpu::table().allocate(cpu.context(), bytes, &data, &message), TNR_OK);
  EXPECT_EQ(reinterpret_cast<uintptr_t>(data) % 64, 0U);
  return data;
}

bool is_mapped(void* block) { return msync(block, 1, MS_ASYNC) == 0; }

TEST(CpuMemory, KeepsAFewLargeBlocksAndGivesBackTheRest) {
  constexpr size_t kBytes = size_t{1} << 20;
  const Cpu cpu;
  Cpu::table().release(cpu.context(), allocate(cpu, 3), 3);
  std::vector<void*> blocks(300);
  for (void*& block : blocks) block = allocate(cpu, kBytes);
  *static_cast<char*>(blocks.back()) = 'x';
  for (void* block : blocks) Cpu::table().release(cpu.context(), block, kBytes);
  EXPECT_FALSE(is_mapped(blocks.front()));
  void* again = allocate(cpu, kBytes);
  EXPECT_EQ(*static_cast<char*>(again), 'x');
  Cpu::table().release(cpu.context(), again, kBytes);
  Cpu::table().trim(cpu.context());
  for (void* block : blocks) EXPECT_FALSE(is_mapped(block));
}

constexpr double kLongJob = 1e9;

bool runs_each_task_once(cpu::ThreadPool& pool) {
  std::vector<std::atomic<int>> visits(257);
  pool.run(257, kLongJob, [&](int64_t task, int thread) { visits[task] += thread < pool.size(); });
  return std::all_of(visits.begin(), visits.end(), [](const auto& count) { return count == 1; });
}

TEST(ThreadPool, RunsEachTaskOnceAtAnySize) {
  cpu::ThreadPool pool(1);
  for (const int threads : {3, 1, 5}) {
    pool.resize(threads);
    for (int job = 0; job < 200; ++job) ASSERT_TRUE(runs_each_task_once(pool));
  }
}

TEST(ThreadPool, PassesOnAnExceptionAndCarriesOn) {
  cpu::ThreadPool pool(3);
  const auto failing = [](int64_t task, int) {
    if (task % 7 == 6) throw std::range_error("task");
  };
  for (int job = 0; job < 50; ++job) {
    EXPECT_THROW(pool.run(100, kLongJob, failing), std::range_error);
    ASSERT_TRUE(runs_each_task_once(pool));
  }
}

TEST(SharingLedger, PausesSharingWhileItLosesTime) {
  cpu::SharingLedger ledger;
  double now = 0;
  for (int job = 0; job < 1000; ++job) ledger.note(now += 1e-3, 1e-3);
  ledger.note(now += 5e-3, -5e-3);
  EXPECT_TRUE(ledger.shares_at(now));
  for (int job = 0; job < 10; ++job) ledger.note(now += 5e-3, -5e-3);
  EXPECT_FALSE(ledger.shares_at(now));
  EXPECT_TRUE(ledger.shares_at(now + 1));
}

TEST(ThreadPool, WorksInAForkedChild) {
  cpu::ThreadPool pool(3);
  ASSERT_TRUE(runs_each_task_once(pool));
  const pid_t child = fork();
  if (child == 0) {
    alarm(20);
    const bool worked = runs_each_task_once(pool);
    pool.resize(2);
    _exit(worked ? 0 : 1);
  }
  int status = -1;
  ASSERT_EQ(waitpid(child, &status, 0), child);
  EXPECT_EQ(status, 0);
  EXPECT_TRUE(runs_each_task_once(pool));
}

}  // namespace
}  // namespace tnr::test
