#include "cpu/processor.h"

#include "cpu/kernel_sets.h"

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

namespace tnr::cpu {
namespace {

#if defined(__x86_64__)
constexpr uint64_t kFlushBits = 0x8040;  // flush to zero, and denormals are zero
uint64_t float_mode() { return _mm_getcsr(); }
void set_float_mode(uint64_t mode) { _mm_setcsr(static_cast<unsigned>(mode)); }
#elif defined(__aarch64__)
constexpr uint64_t kFlushBits = uint64_t{1} << 24;
uint64_t float_mode() {
  uint64_t mode = 0;
  __asm__ volatile("mrs %0, fpcr" : "=r"(mode));
  return mode;
}
void set_float_mode(uint64_t mode) { __asm__ volatile("msr fpcr, %0" : : "r"(mode)); }
#else
constexpr uint64_t kFlushBits = 0;
uint64_t float_mode() { return 0; }
void set_float_mode(uint64_t /*mode*/) {}
#endif

}  // namespace

// The compiler's checks also ask whether the operating system saves the wide registers.
InstructionSet best_instruction_set() {
#ifdef TNR_HAVE_AVX2
  __builtin_cpu_init();
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) {
    return InstructionSet::portable;
  }
#if defined(TNR_HAVE_AVX512) && defined(TNR_EMULATE_AVX512)
  return InstructionSet::avx512;
#elif defined(TNR_HAVE_AVX512)
  const bool wide = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
                    __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl");
  return wide ? InstructionSet::avx512 : InstructionSet::avx2;
#else
  return InstructionSet::avx2;
#endif
#else
  return InstructionSet::portable;
#endif
}

FlushDenormals::FlushDenormals() : saved_mode_(float_mode()) {
  set_float_mode(saved_mode_ | kFlushBits);
}

FlushDenormals::~FlushDenormals() { set_float_mode(saved_mode_); }

}  // namespace tnr::cpu
