// A small test runner. The machine with the GPU may have a compiler and nothing else, so these
// tests cannot use GoogleTest.
#ifndef TNR_TESTS_DEVICE_HARNESS_H
#define TNR_TESTS_DEVICE_HARNESS_H

#include <functional>
#include <string>

#include "../engine/values.h"
#include "core/error.h"

namespace tnr::test {

// The device under test.
Device& gpu();
// Another context on a card, for a test that changes options or breaks it.
std::unique_ptr<Device> fresh_gpu(int index = 0);

// One of the stand-in's counters, or -1 on a real card.
int64_t stand_in_counter(const char* name);
inline bool on_stand_in() { return stand_in_counter("launches") >= 0; }

// Thrown to end a test that cannot run here.
struct Skip {
  std::string reason;
};

bool add_test(const char* name, void (*body)());
// Notes a failure of the running test, which goes on.
void expect(bool holds, const std::string& what);
// Within `tolerance` of the larger of 1 and the expected size, on any two devices.
void expect_close(const Tensor& actual, const Tensor& expected, double tolerance,
                  const std::string& what);
// Gives the error's message.
std::string expect_error(ErrorKind kind, const std::function<void()>& action,
                         const std::string& what);

// Times the workloads that standard input describes.
void run_benchmarks();

}  // namespace tnr::test

#define DEVICE_TEST(name)                                            \
  static void name();                                                \
  static const bool name##_added = tnr::test::add_test(#name, name); \
  static void name()

#define EXPECT(condition) tnr::test::expect((condition), #condition)

#endif
