#include "cpu/kernel_sets.h"

#ifdef TNR_HAVE_AVX512
#define TNR_VECTOR_BYTES 64
#include "cpu/vector/streams.h"

void tnr::cpu::avx512::add_stream_kernels(KernelTable& table) { set_stream_kernels(table); }
#endif
