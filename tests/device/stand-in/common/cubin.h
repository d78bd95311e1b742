// A stand-in cubin is this header, then a shared object.
#ifndef STAND_IN_CUBIN_H
#define STAND_IN_CUBIN_H

#include <cstdint>
#include <string_view>

namespace stand_in {

// Must change whenever machine.h does, since tnr keeps cubins on disk.
constexpr uint64_t kCubinMagic = 0x01'4e'49'53'46'4c'45'7f;

struct CubinHeader {
  uint64_t magic;
  uint64_t size, checksum;  // of the shared object
  int32_t architecture, cuda_major;
};

inline uint64_t checksum_of(std::string_view bytes) { return std::hash<std::string_view>{}(bytes); }

}  // namespace stand_in

#endif
