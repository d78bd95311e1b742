// What NVRTC gives a kernel without any #include, as host C++. It follows common/machine.h in every
// program, so it must stay quick to parse.

#define __CUDACC_RTC__ 1
#define __CUDACC__ 1
#define __global__
#define __device__
#define __host__
#define __constant__
#define __grid_constant__
#define __forceinline__ inline
#define __noinline__
#define __launch_bounds__(...)
#define __align__(n) __attribute__((aligned(n)))
// Blocks run one at a time, and the driver poisons the module's .bss before each.
#define __shared__ static

#define STAND_IN_EXPORT __attribute__((visibility("default")))

using size_t = decltype(sizeof 0);
using ptrdiff_t = long;
using uint3 = stand_in::Index;

extern "C" {
extern char __bss_start[] __attribute__((visibility("hidden")));
extern char _end[] __attribute__((visibility("hidden")));
STAND_IN_EXPORT stand_in::Machine tnr_stand_in_machine = {__bss_start, _end};
void* memcpy(void*, const void*, size_t) noexcept;
void* memset(void*, int, size_t) noexcept;
}

static constexpr const uint3& threadIdx = tnr_stand_in_machine.thread;
static constexpr const uint3& blockIdx = tnr_stand_in_machine.block;
static constexpr const uint3& blockDim = tnr_stand_in_machine.block_size;
static constexpr const uint3& gridDim = tnr_stand_in_machine.grid_size;
static const int warpSize = 32;

namespace stand_in {

template <class To, class From>
To bits_as(From from) {
  To to{};
  __builtin_memcpy(&to, &from, sizeof(To) < sizeof(From) ? sizeof(To) : sizeof(From));
  return to;
}

inline int lane() {
  return ((threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x) % 32;
}

// Reads from lane `place` of the caller's segment, or from the caller if there is no such lane.
template <class T>
T shuffle(unsigned mask, T value, int place, int width) {
  static_assert(sizeof(T) <= 8 && !__is_class(T), "a shuffle takes a number");
  const int source = place < 0 || place >= width ? lane() : lane() / width * width + place;
  return bits_as<T>(
      tnr_stand_in_machine.collective(Collective::kShuffle, mask, bits_as<Bits>(value), source));
}

template <auto kernel, class... Parameters>
struct Caller {
  // A braced list is evaluated from left to right, which a call's arguments are not.
  explicit Caller(const Parameters&... parameters) { kernel(parameters...); }
  static void call(void* const* next) { Caller{*static_cast<const Parameters*>(*next++)...}; }
};

template <auto kernel, class... Parameters>
constexpr Entry describe(void (*)(Parameters...), const char* text, unsigned max_threads = 1024,
                         int = 0) {
  return {text, Caller<kernel, Parameters...>::call, max_threads, {sizeof(Parameters)...}};
}

struct SourceLocation {
  const char* file;
  unsigned line;
};

}  // namespace stand_in

#define STAND_IN_ENTRY(kernel, text, ...)                                        \
  extern "C" STAND_IN_EXPORT const stand_in::Entry tnr_stand_in_entry_##kernel = \
      stand_in::describe<kernel>(kernel, text, ##__VA_ARGS__);

// The host compiler's checks of alignment and array bounds end here.
#define STAND_IN_CHECK(name, kind)                                                    \
  extern "C" __attribute__((no_sanitize("undefined"))) void name(void* data, void*) { \
    const auto* at = static_cast<const stand_in::SourceLocation*>(data);              \
    tnr_stand_in_machine.trap(stand_in::Trap::kind, at->file, at->line);              \
  }
STAND_IN_CHECK(__ubsan_handle_type_mismatch_v1, kMisaligned)
STAND_IN_CHECK(__ubsan_handle_out_of_bounds, kOutOfBounds)

inline void __trap(const char* file = __builtin_FILE(), unsigned line = __builtin_LINE()) {
  tnr_stand_in_machine.trap(stand_in::Trap::kExplicit, file, line);
}

// Barriers and warps. A barrier is known by the place that calls it.

#define STAND_IN_BARRIER(vote) tnr_stand_in_machine.barrier(__builtin_return_address(0), vote)
__attribute__((noinline)) inline void __syncthreads() { STAND_IN_BARRIER(false); }
__attribute__((noinline)) inline int __syncthreads_count(int vote) {
  return STAND_IN_BARRIER(vote);
}
__attribute__((noinline)) inline int __syncthreads_or(int vote) { return !!STAND_IN_BARRIER(vote); }
__attribute__((noinline)) inline int __syncthreads_and(int vote) {
  return !STAND_IN_BARRIER(!vote);
}
inline void __threadfence() {}
inline void __threadfence_block() {}

inline void __syncwarp(unsigned mask = ~0U) {
  tnr_stand_in_machine.collective(stand_in::Collective::kSync, mask, 0, 0);
}
inline unsigned __ballot_sync(unsigned mask, int vote) {
  return tnr_stand_in_machine.collective(stand_in::Collective::kBallot, mask, vote != 0, 0);
}
inline int __any_sync(unsigned mask, int vote) { return __ballot_sync(mask, vote) != 0; }
inline int __all_sync(unsigned mask, int vote) { return __ballot_sync(mask, !vote) == 0; }

template <class T>
T __shfl_sync(unsigned mask, T value, int lane, int width = 32) {
  return stand_in::shuffle(mask, value, lane & (width - 1), width);
}
template <class T>
T __shfl_down_sync(unsigned mask, T value, unsigned delta, int width = 32) {
  return stand_in::shuffle(mask, value, stand_in::lane() % width + int(delta), width);
}
template <class T>
T __shfl_up_sync(unsigned mask, T value, unsigned delta, int width = 32) {
  return stand_in::shuffle(mask, value, stand_in::lane() % width - int(delta), width);
}
template <class T>
T __shfl_xor_sync(unsigned mask, T value, int lanes, int width = 32) {
  return stand_in::shuffle(mask, value, (stand_in::lane() % width) ^ lanes, width);
}

// Atomics, for the types that CUDA has them for. Fibers switch only at barriers and shuffles.

#define STAND_IN_ATOMIC(name, T, update) \
  inline T name(T* at, T value) {        \
    const T old = *at;                   \
    *at = (update);                      \
    return old;                          \
  }
#define STAND_IN_ATOMIC_ORDER(T)                           \
  STAND_IN_ATOMIC(atomicMax, T, old < value ? value : old) \
  STAND_IN_ATOMIC(atomicMin, T, value < old ? value : old)
#define STAND_IN_ATOMIC_INTEGER(T)                        \
  STAND_IN_ATOMIC_ORDER(T)                                \
  STAND_IN_ATOMIC(atomicAdd, T, old + value)              \
  STAND_IN_ATOMIC(atomicOr, T, old | value)               \
  STAND_IN_ATOMIC(atomicAnd, T, (old & value))            \
  STAND_IN_ATOMIC(atomicExch, T, value)                   \
  inline T atomicCAS(T* at, T expected, T value) {        \
    return *at == expected ? atomicExch(at, value) : *at; \
  }
STAND_IN_ATOMIC_INTEGER(int)
STAND_IN_ATOMIC_INTEGER(unsigned)
STAND_IN_ATOMIC_INTEGER(unsigned long long)
STAND_IN_ATOMIC_ORDER(long long)
STAND_IN_ATOMIC(atomicAdd, float, old + value)
STAND_IN_ATOMIC(atomicAdd, double, old + value)
STAND_IN_ATOMIC(atomicExch, float, value)

// Bits and integers.

#define STAND_IN_CAST(name, To, From) \
  inline To name(From x) { return __builtin_bit_cast(To, x); }
STAND_IN_CAST(__longlong_as_double, double, long long)
STAND_IN_CAST(__double_as_longlong, long long, double)
STAND_IN_CAST(__int_as_float, float, int)
STAND_IN_CAST(__float_as_int, int, float)
STAND_IN_CAST(__uint_as_float, float, unsigned)
STAND_IN_CAST(__float_as_uint, unsigned, float)

inline unsigned __umulhi(unsigned a, unsigned b) { return stand_in::Bits{a} * b >> 32; }
inline stand_in::Bits __umul64hi(stand_in::Bits a, stand_in::Bits b) {
  return __uint128_t{a} * b >> 64;
}
inline long long __mul64hi(long long a, long long b) { return __int128_t{a} * b >> 64; }
inline int __popc(unsigned x) { return __builtin_popcount(x); }
inline int __ffs(int x) { return __builtin_ffs(x); }
inline int __clz(int x) { return x == 0 ? 32 : __builtin_clz(x); }
inline int __clzll(long long x) { return x == 0 ? 64 : __builtin_clzll(x); }

template <class T>
T __ldg(const T* at) {
  return *at;
}

#define STAND_IN_VECTORS(name, T)                            \
  struct alignas(2 * sizeof(T)) name##2 {                    \
    T x, y;                                                  \
  };                                                         \
  struct alignas(16) name##4 {                               \
    T x, y, z, w;                                            \
  };                                                         \
  inline name##2 make_##name##2(T x, T y) { return {x, y}; } \
  inline name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }
STAND_IN_VECTORS(float, float)
STAND_IN_VECTORS(double, double)
STAND_IN_VECTORS(int, int)
STAND_IN_VECTORS(uint, unsigned)

#define STAND_IN_MIN_MAX(T)                        \
  inline T min(T a, T b) { return b < a ? b : a; } \
  inline T max(T a, T b) { return a < b ? b : a; }
STAND_IN_MIN_MAX(int)
STAND_IN_MIN_MAX(unsigned)
STAND_IN_MIN_MAX(long)
STAND_IN_MIN_MAX(unsigned long)
STAND_IN_MIN_MAX(long long)
STAND_IN_MIN_MAX(unsigned long long)

// Maths, from the host's libm.

#define STAND_IN_MATH_1(name)               \
  extern "C" double name(double) noexcept;  \
  extern "C" float name##f(float) noexcept; \
  inline float name(float x) { return name##f(x); }
#define STAND_IN_MATH_2(name)                      \
  extern "C" double name(double, double) noexcept; \
  extern "C" float name##f(float, float) noexcept; \
  inline float name(float x, float y) { return name##f(x, y); }
// clang-format off
STAND_IN_MATH_1(acos) STAND_IN_MATH_1(acosh) STAND_IN_MATH_1(asin) STAND_IN_MATH_1(asinh)
STAND_IN_MATH_1(atan) STAND_IN_MATH_1(atanh) STAND_IN_MATH_1(cbrt) STAND_IN_MATH_1(ceil)
STAND_IN_MATH_1(cos) STAND_IN_MATH_1(cosh) STAND_IN_MATH_1(erf) STAND_IN_MATH_1(erfc)
STAND_IN_MATH_1(exp) STAND_IN_MATH_1(exp2) STAND_IN_MATH_1(expm1) STAND_IN_MATH_1(fabs)
STAND_IN_MATH_1(floor) STAND_IN_MATH_1(lgamma) STAND_IN_MATH_1(log) STAND_IN_MATH_1(log10)
STAND_IN_MATH_1(log1p) STAND_IN_MATH_1(log2) STAND_IN_MATH_1(nearbyint) STAND_IN_MATH_1(rint)
STAND_IN_MATH_1(round) STAND_IN_MATH_1(sin) STAND_IN_MATH_1(sinh) STAND_IN_MATH_1(sqrt)
STAND_IN_MATH_1(tan) STAND_IN_MATH_1(tanh) STAND_IN_MATH_1(tgamma) STAND_IN_MATH_1(trunc)
STAND_IN_MATH_2(atan2) STAND_IN_MATH_2(copysign) STAND_IN_MATH_2(fmax) STAND_IN_MATH_2(fmin)
STAND_IN_MATH_2(fmod) STAND_IN_MATH_2(hypot) STAND_IN_MATH_2(nextafter) STAND_IN_MATH_2(pow)
extern "C" double fma(double, double, double) noexcept;
// clang-format on
extern "C" float fmaf(float, float, float) noexcept;
extern "C" double nan(const char*) noexcept;
extern "C" float nanf(const char*) noexcept;
inline float fma(float x, float y, float z) { return fmaf(x, y, z); }
inline float __fadd_rn(float x, float y) { return x + y; }
inline float __fsub_rn(float x, float y) { return x - y; }
inline float __fmul_rn(float x, float y) { return x * y; }
inline float rsqrtf(float x) { return 1 / sqrtf(x); }
inline double pow(double x, int y) { return pow(x, double(y)); }
inline float pow(float x, int y) { return powf(x, float(y)); }
inline int abs(int x) { return x < 0 ? -x : x; }
inline long long abs(long long x) { return x < 0 ? -x : x; }

#define STAND_IN_REAL(T)                                      \
  inline bool isnan(T x) { return __builtin_isnan(x); }       \
  inline bool isinf(T x) { return __builtin_isinf(x); }       \
  inline bool isfinite(T x) { return __builtin_isfinite(x); } \
  inline bool signbit(T x) { return __builtin_signbit(x); }   \
  inline T abs(T x) { return fabs(x); }                       \
  inline T rsqrt(T x) { return 1 / sqrt(x); }                 \
  inline T min(T a, T b) { return fmin(a, b); }               \
  inline T max(T a, T b) { return fmax(a, b); }
STAND_IN_REAL(float)
STAND_IN_REAL(double)
