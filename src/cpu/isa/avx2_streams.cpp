#include "cpu/kernel_sets.h"

#ifdef TNR_HAVE_AVX2
#define TNR_VECTOR_BYTES 32
#include "cpu/vector/streams.h"

void tnr::cpu::avx2::add_stream_kernels(KernelTable& table) { set_stream_kernels(table); }
#endif
