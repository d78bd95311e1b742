#ifndef TNR_CPU_SHARING_LEDGER_H
#define TNR_CPU_SHARING_LEDGER_H

#include <algorithm>

namespace tnr::cpu {

// The time that sharing jobs has lately saved. Where other programs keep the cores busy, the system
// stops workers in mid-task, and the caller does better alone for a while. Times are in seconds.
class SharingLedger {
 public:
  bool shares_at(double now) const { return now >= resumes_; }

  void note(double now, double saved) {
    balance_ = std::min(balance_ + saved, kMostCredit);
    if (balance_ > -kMostDebt) return;
    resumes_ = now + std::min(-balance_ * kPauseForDebt, kLongestPause);
    balance_ = 0;
  }

 private:
  static constexpr double kMostCredit = 20e-3;
  static constexpr double kMostDebt = 2e-3;
  static constexpr double kPauseForDebt = 20;  // so that trying again costs a twentieth
  static constexpr double kLongestPause = 0.2;

  double balance_ = kMostCredit;
  double resumes_ = 0;
};

}  // namespace tnr::cpu

#endif
