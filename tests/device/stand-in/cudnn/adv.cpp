// The part for recurrent layers and attention, none of which tnr calls.
#include "cudnn/parts.h"

cudnnStatus_t cudnnAdvVersionCheck() {
  return stand_in::answer<cudnnStatus_t>(
      __func__, [] { stand_in::cudnn::check_part_version(stand_in::kBaked.cudnn.number()); });
}
