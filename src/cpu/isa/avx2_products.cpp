#include "cpu/kernel_sets.h"

#ifdef TNR_HAVE_AVX2
#define TNR_VECTOR_BYTES 32
#include "cpu/vector/products.h"

void tnr::cpu::avx2::add_product_kernels(KernelTable& table) { set_product_kernels(table); }
#endif
