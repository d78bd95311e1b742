// Closes the region that target.h opened.

#if defined(TNR_USE_AVX512) || defined(TNR_USE_AVX2)
#ifdef __clang__
#pragma clang attribute pop
#else
#pragma GCC pop_options
#endif
#endif
