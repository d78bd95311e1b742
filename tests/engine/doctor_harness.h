#ifndef TNR_TESTS_DOCTOR_HARNESS_H
#define TNR_TESTS_DOCTOR_HARNESS_H

#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>

#include "device/gpu/files.h"

namespace tnr::gpu {

// A test with a folder of its own, whose name has a space and an umlaut.
class InFolder : public testing::Test {
 protected:
  void SetUp() override {
    folder = testing::TempDir() +
             "tnr pr\xC3\xBC"
             "fung XXXXXX";
    ASSERT_NE(mkdtemp(folder.data()), nullptr);
  }
  void TearDown() override { std::filesystem::remove_all(folder); }

  std::string put(const std::string& name, const std::string& contents = "x") {
    std::string path = folder + "/" + name;
    EXPECT_TRUE(write_text(path, contents));
    return path;
  }

  std::string folder;
};

}  // namespace tnr::gpu

#endif
