#include "device/gpu/choice.h"

#include <gtest/gtest.h>

#include <algorithm>

namespace tnr::gpu {
namespace {

Copy copy_of(const char* library, const Version& version, int cuda) {
  Copy copy;
  copy.library = library;
  copy.path = "/" + version.text() + "/" + library;
  copy.version = version;
  copy.cuda = cuda;
  return copy;
}

Copy nvrtc(int major, int minor) { return copy_of("nvrtc", {major, minor}, major); }
Copy cublas(int major, int minor) { return copy_of("cublas", {major, minor, 0}, major); }
Copy cudnn(int minor, int cuda) { return copy_of("cudnn", {9, minor, 0}, cuda); }

Driver driver_of(int cuda, const std::vector<int>& capabilities) {
  Driver driver;
  driver.copy = copy_of("driver", {cuda, 0}, -1);
  for (const int capability : capabilities) driver.cards.emplace_back().capability = capability;
  return driver;
}

// The versions chosen, then the problems' codes.
std::string outcome(const std::vector<Copy>& copies, const Driver& driver) {
  const Choice choice = choose_set(copies, driver);
  Strings words;
  for (const Copy* copy : {choice.nvrtc, choice.cublas, choice.cudnn}) {
    words.push_back(copy != nullptr ? copy->version.text() : "-");
  }
  for (const Problem& problem : choice.problems) words.push_back(problem.code);
  for (const Problem& problem : choice.cudnn_problems) words.push_back(problem.code);
  return joined(words, " ");
}

TEST(Choice, TheOneSuitableSetIsFoundInAnyOrder) {
  const std::vector<Copy> all{nvrtc(13, 0), cublas(13, 1), cudnn(19, 13),
                              nvrtc(12, 8), cublas(12, 8), cudnn(10, 12)};
  std::vector<size_t> order{0, 1, 2, 3, 4, 5};
  do {
    std::vector<Copy> copies;
    copies.reserve(order.size());
    for (const size_t i : order) copies.push_back(all[i]);
    ASSERT_EQ(outcome(copies, driver_of(12, {86})), "12.8 12.8.0 9.10.0");
    ASSERT_EQ(outcome(copies, driver_of(13, {61})), "12.8 12.8.0 9.10.0");
  } while (std::next_permutation(order.begin(), order.end()));
}

TEST(Choice, TheFirstOfEqualSetsWins) {
  EXPECT_EQ(outcome({nvrtc(12, 4), cublas(12, 4), cudnn(1, 12), nvrtc(13, 0), cublas(13, 1),
                     cudnn(19, 13)},
                    driver_of(13, {86})),
            "12.4 12.4.0 9.1.0");
}

TEST(Choice, ASetWithCudnnBeatsAnEarlierOneWithout) {
  EXPECT_EQ(outcome({nvrtc(13, 0), cublas(13, 1), nvrtc(12, 8), cublas(12, 8), cudnn(10, 12)},
                    driver_of(13, {86})),
            "12.8 12.8.0 9.10.0");
}

TEST(Choice, ABrokenCopyIsPassedOver) {
  Copy broken = cublas(13, 0);
  broken.problems.push_back(problem::entry_points_missing(broken));
  EXPECT_EQ(outcome({broken, nvrtc(13, 0), cublas(13, 1)}, driver_of(13, {86})),
            "13.0 13.1.0 - cudnn_missing");
  EXPECT_EQ(outcome({broken, nvrtc(13, 0)}, driver_of(13, {86})),
            "13.0 13.0.0 - entry_points_missing cudnn_missing");
}

TEST(Choice, EachMisfitIsNamed) {
  const std::vector<Copy> recent{nvrtc(13, 0), cublas(13, 1), cudnn(19, 13)};
  EXPECT_EQ(outcome(recent, driver_of(12, {86})), "13.0 13.1.0 9.19.0 driver_too_old");
  EXPECT_EQ(outcome(recent, driver_of(13, {70})), "13.0 13.1.0 9.19.0 gpu_too_old");
  EXPECT_EQ(outcome({nvrtc(12, 4), cublas(12, 4), cudnn(1, 12)}, driver_of(13, {120})),
            "12.4 12.4.0 9.1.0 gpu_too_new");
  EXPECT_EQ(outcome({nvrtc(12, 4), cublas(13, 1), cudnn(19, 13)}, driver_of(13, {86})),
            "12.4 13.1.0 9.19.0 cuda_mixed");
  EXPECT_EQ(outcome({nvrtc(13, 0), cublas(13, 1), cudnn(1, 12)}, driver_of(13, {86})),
            "13.0 13.1.0 9.1.0 cudnn_other_cuda");
  EXPECT_EQ(outcome({}, driver_of(13, {86})),
            "- - - library_missing library_missing cudnn_missing");
}

TEST(Choice, EachCardGetsWhatItCanUse) {
  const std::vector<Copy> copies{nvrtc(12, 8), cublas(12, 8), cudnn(11, 12)};
  const Choice choice = choose_set(copies, driver_of(13, {35, 61, 86}));
  ASSERT_EQ(choice.cards.size(), 3U);
  EXPECT_TRUE(choice.is_usable);
  EXPECT_FALSE(choice.cards[0].ready);
  EXPECT_TRUE(choice.cards[1].ready && !choice.cards[1].cudnn);
  EXPECT_TRUE(choice.cards[2].ready && choice.cards[2].cudnn);
}

TEST(Choice, ACardMayBeALaterMinorThanNvrtcKnows) {
  Copy compiler = nvrtc(13, 0);
  compiler.capabilities = {75, 80, 90, 120};
  const std::vector<Copy> copies{compiler, cublas(13, 1)};
  EXPECT_TRUE(choose_set(copies, driver_of(13, {122})).is_usable);
  EXPECT_FALSE(choose_set(copies, driver_of(13, {130})).is_usable);
}

}  // namespace
}  // namespace tnr::gpu
