#include "cpu/kernel_sets.h"

#ifdef TNR_HAVE_AVX512
#define TNR_VECTOR_BYTES 64
#include "cpu/vector/products.h"

void tnr::cpu::avx512::add_product_kernels(KernelTable& table) { set_product_kernels(table); }
#endif
