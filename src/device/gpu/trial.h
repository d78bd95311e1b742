// Tries a chosen set on the cards, each in a process of its own.
#ifndef TNR_DEVICE_GPU_TRIAL_H
#define TNR_DEVICE_GPU_TRIAL_H

#include "device/gpu/choice.h"

namespace tnr::gpu {

struct Trial {
  std::vector<Card> cards;
  Problems problems;  // of single cards, where others work
  // Where no card works, or cuDNN works on none: the main file of the copy to blame, and why.
  std::string blamed;
  Problem reason;
};

Trial try_on_cards(const Examiner& examiner, const std::string& backend, const Driver& driver,
                   const Choice& choice);

// Gives the first copy of NCCL that works with the diagnosed set, and notes the problems of those
// that do not. Null where none does.
const Copy* try_nccl(const Examiner& examiner, const std::string& backend, const Driver& driver,
                     const Diagnosis& diagnosis, size_t card, std::vector<Copy>& copies);

}  // namespace tnr::gpu

#endif
