// The parent's side of the probe, against shell scripts that misbehave.
#include "device/gpu/prober.h"

#include <unistd.h>

#include <stdexcept>

#include "doctor_harness.h"

namespace tnr::gpu {
namespace {

class Probe : public InFolder {
 protected:
  ProbeResult run(const std::string& script, const Waiting& waiting = {}) {
    const std::string say = std::string("say() { printf '\\n%s\\n' \"") + kRowMark + "$*\"; }\n";
    const std::string path = put("probe", "#!/bin/sh\ncd \"$(dirname \"$0\")\"\n" + say + script);
    std::filesystem::permissions(path, std::filesystem::perms::owner_all);
    return Prober{path, waiting}.run({"a b", ""});
  }

  // Whether the process whose id the script wrote down ends soon. An orphan may stay a zombie.
  bool has_ended() {
    const std::string id = split(read_text(folder + "/id"), '\n')[0];
    for (int i = 0; i < 500 && !id.empty(); ++i) {
      const std::string state = read_text("/proc/" + id + "/stat");
      if (state.empty() || contains(state, ") Z")) return true;
      usleep(10000);
    }
    return false;
  }
};

TEST_F(Probe, RowsAreFoundAmongStrayOutput) {
  const ProbeResult result =
      run("printf 'no line end'; say got $1; head -c 300000 /dev/zero; say got $2; say done");
  EXPECT_EQ(result.outcome, Outcome::done);
  EXPECT_EQ(result.values("got"), (Strings{"a b", ""}));
}

TEST_F(Probe, ASignalIsTracedToItsStep) {
  const ProbeResult result =
      run("say got 1; say step loading /x 20; echo oh no >&2; kill -KILL $$");
  EXPECT_EQ(result.outcome, Outcome::crashed);
  EXPECT_EQ(result.file, "/x");
  EXPECT_TRUE(contains(result.detail, "SIGKILL"));
  EXPECT_EQ(result.output, "oh no");
  EXPECT_EQ(result.values("got"), Strings{"1"});
}

TEST_F(Probe, AnEarlyExitIsSeenThoughAGrandchildHoldsThePipe) {
  const ProbeResult result = run("sleep 60 & echo $! >id; exit 0");
  EXPECT_EQ(result.outcome, Outcome::crashed);
  EXPECT_EQ(result.detail, "exit status 0");
  EXPECT_TRUE(has_ended());
}

TEST_F(Probe, EndlessOutputIsAHang) {
  const ProbeResult result = run("echo $$ >id; say step loading /x 1; exec yes");
  EXPECT_EQ(result.outcome, Outcome::hung);
  EXPECT_LT(result.output.size(), 1000U);
  EXPECT_TRUE(has_ended());
}

TEST_F(Probe, AFileThatLoadsTooSlowlyGetsASecondTry) {
  const ProbeResult result =
      run("[ -e warm ] && say done; touch warm; say step loading /x 1; sleep 60");
  EXPECT_EQ(result.outcome, Outcome::done);
}

TEST_F(Probe, AnInterruptLeavesNoProcess) {
  const auto interrupt = [&] {
    if (!read_text(folder + "/id").empty()) throw std::runtime_error("interrupt");
  };
  EXPECT_THROW(run("sleep 60 & echo $! >id; wait", interrupt), std::runtime_error);
  EXPECT_TRUE(has_ended());
}

TEST_F(Probe, AProgramThatCannotStartGivesTheReason) {
  const ProbeResult result = run_probe(put("plain"), {}, {});
  EXPECT_EQ(result.outcome, Outcome::not_started);
  EXPECT_NE(result.detail, "");
}

}  // namespace
}  // namespace tnr::gpu
