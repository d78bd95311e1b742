// Picks the copies that work together, and with the driver and the cards.
#ifndef TNR_DEVICE_GPU_CHOICE_H
#define TNR_DEVICE_GPU_CHOICE_H

#include "device/gpu/examine.h"

namespace tnr::gpu {

struct Choice {
  // Null where there is no copy at all; otherwise the best there is, which may be unusable.
  const Copy *nvrtc = nullptr, *cublas = nullptr, *cudnn = nullptr;
  Problems problems, cudnn_problems;
  bool is_usable = false, has_cudnn = false;
  // The driver's cards, with `ready` and `cudnn` saying what is worth a test.
  std::vector<Card> cards;
};

// Among equally good sets, that of the earliest copies.
Choice choose_set(const std::vector<Copy>& copies, const Driver& driver);

Suitable suitable_for(const Choice& choice, const Driver& driver);

}  // namespace tnr::gpu

#endif
