// A small test runner. The machine with the GPU may have a compiler and nothing else, so these
// tests cannot use GoogleTest.
#ifndef TNR_TESTS_DEVICE_HARNESS_H
#define TNR_TESTS_DEVICE_HARNESS_H

#include <functional>
#include <map>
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

// False where the command line has switched cuDNN off, rather than the doctor.
bool wants_cudnn();

// How far each of the back end's own counters (cuda/events.h) has risen since this was made.
class Counters {
 public:
  Counters();
  int64_t operator[](const std::string& name) const;

 private:
  std::map<std::string, int64_t> start_;
};

// Thrown to end a test that cannot run here.
struct Skip {
  std::string reason;
};

// A group's tests share a process. A file's name, as in "x/kernel_tests.cpp", stands for "kernel".
// Groups whose names start with "timing" run only when they are named.
bool add_test(const std::string& group, const std::string& name, std::function<void()> body);
// `add_all` calls add_test() once the program has started.
bool add_tests(void (*add_all)());
// Notes a failure of the running test, which goes on.
void expect(bool holds, const std::string& what);
// Within `tolerance` of the larger of 1 and the expected size, on any two devices.
void expect_close(const Tensor& actual, const Tensor& expected, double tolerance,
                  const std::string& what);
// Gives the error's message.
std::string expect_error(ErrorKind kind, const std::function<void()>& action,
                         const std::string& what);

}  // namespace tnr::test

#define DEVICE_TEST(name)                                                      \
  static void name();                                                          \
  static const bool name##_added = tnr::test::add_test(__FILE__, #name, name); \
  static void name()

#define DEVICE_TESTS(name)                                                         \
  static void add_##name##_tests();                                                \
  static const bool name##_tests_added = tnr::test::add_tests(add_##name##_tests); \
  static void add_##name##_tests()

#define EXPECT(condition) tnr::test::expect((condition), #condition)

#endif
