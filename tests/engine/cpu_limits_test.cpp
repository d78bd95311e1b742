// Container limits, read from a folder that imitates /proc and /sys.
#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "cpu/linux_limits.h"

namespace tnr::cpu {
namespace {

class LinuxLimits : public testing::Test {
 protected:
  void SetUp() override { ASSERT_NE(mkdtemp(root.data()), nullptr); }
  void TearDown() override { std::filesystem::remove_all(root); }

  void write(const std::string& name, const std::string& text) const {
    const std::filesystem::path path = root + name;
    std::filesystem::create_directories(path.parent_path());
    std::ofstream(path) << text;
  }

  std::string root = testing::TempDir() + "tnr-limits-XXXXXX";
};

TEST_F(LinuxLimits, MissingOrGarbledFilesLimitNothing) {
  EXPECT_EQ(linux_core_quota(root), kUnlimited);
  write("/proc/self/cgroup", "0::/\nnonsense:");
  write("/sys/fs/cgroup/cpu.max", "50000 0\n");
  write("/sys/fs/cgroup/memory.max", "plenty");
  EXPECT_EQ(linux_core_quota(root), kUnlimited);
  EXPECT_EQ(linux_memory_limits(root).total, kUnlimited);
  EXPECT_EQ(linux_physical_cores(root, {0, 1, 2}), 3);
}

TEST_F(LinuxLimits, TheTightestOfNestedGroupsHolds) {
  write("/proc/self/cgroup", "0::/user/session/job\n");
  write("/sys/fs/cgroup/user/cpu.max", "250000 100000\n");
  write("/sys/fs/cgroup/user/session/cpu.max", "800000 100000\n");
  write("/sys/fs/cgroup/user/session/job/cpu.max", "max 100000\n");
  EXPECT_EQ(linux_core_quota(root), 3);
  write("/proc/meminfo",
        "MemTotal:  100 kB\nMemAvailable:  50 kB\nSwapTotal: 20 kB\nSwapFree: 1 kB\n");
  EXPECT_EQ(linux_memory_limits(root).total, 120 * 1024);
  EXPECT_EQ(linux_memory_limits(root).available, 51 * 1024);
  write("/sys/fs/cgroup/user/session/job/memory.max", "max\n");
  write("/sys/fs/cgroup/user/memory.max", "9000\n");
  write("/sys/fs/cgroup/user/memory.current", "8000\n");
  write("/sys/fs/cgroup/user/memory.stat", "anon 5000\ninactive_file 2000\nactive_file 500\n");
  EXPECT_EQ(linux_memory_limits(root).total, 9000);
  EXPECT_EQ(linux_memory_limits(root).available, 3500);
}

TEST_F(LinuxLimits, ReadsVersionOneMountedFromInsideAContainer) {
  write("/proc/self/cgroup",
        "5:cpuset:/other\n4:memory:/docker/a\n3:cpuacct,cpu:/docker/a\n0::/\n");
  write("/sys/fs/cgroup/cpu/other/cpu.cfs_quota_us", "100000\n");
  write("/sys/fs/cgroup/cpu/other/cpu.cfs_period_us", "100000\n");
  write("/sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n");
  write("/sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n");
  EXPECT_EQ(linux_core_quota(root), kUnlimited);
  write("/sys/fs/cgroup/cpu/cpu.cfs_quota_us", "200000\n");
  EXPECT_EQ(linux_core_quota(root), 2);
  write("/sys/fs/cgroup/memory/memory.limit_in_bytes", "4096\n");
  write("/sys/fs/cgroup/memory/memory.usage_in_bytes", "1096\n");
  write("/sys/fs/cgroup/memory/memory.stat", "inactive_file 7\ntotal_inactive_file 100\n");
  EXPECT_EQ(linux_memory_limits(root).total, 4096);
  EXPECT_EQ(linux_memory_limits(root).available, 3100);
}

TEST_F(LinuxLimits, SiblingThreadsCountAsOneCore) {
  const char* siblings[] = {"0,2\n", "1,3\n", "0,2\n", "1,3\n", "4-5\n", "4-5\n"};
  for (int i = 0; i < 6; ++i) {
    write("/sys/devices/system/cpu/cpu" + std::to_string(i) + "/topology/thread_siblings_list",
          siblings[i]);
  }
  EXPECT_EQ(linux_physical_cores(root, {0, 1, 2, 3, 4, 5}), 3);
  EXPECT_EQ(linux_physical_cores(root, {0, 2}), 1);
}

}  // namespace
}  // namespace tnr::cpu
