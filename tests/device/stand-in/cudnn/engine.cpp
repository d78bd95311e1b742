// Each of the heuristic and engine parts, which only have to be there, and of the right release.
#include "common/baked.h"

extern "C" int tnr_stand_in_engine_version() { return stand_in::kBaked.cudnn.number(); }
